import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

from benchmarks.databases import Database
from benchmarks.findings import require

T = TypeVar("T")
Work = Literal["memos", "steps", "cycles"]  # a peer has no policy, so its memos and its steps are the same
More = Callable[[int], bool]


class Spares(list[T]):
    """One for each agent at work, kept warm for the next."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make

    @contextmanager
    def borrowed(self) -> Iterator[T]:
        try:
            spare = self.pop()
        except IndexError:
            spare = self._make()
        try:
            yield spare
        finally:
            self.append(spare)


class System(ABC):
    database: Database

    def __init__(self) -> None:
        self.effects: dict[str, float] = {}
        self.effect_count = 0

    def pay(self, key: str, number: int, amount: int) -> dict[str, Any]:
        """The effect of every step. It notes when the run last had one."""
        self.effects[key] = time.perf_counter()
        self.effect_count += 1
        return {"id": f"payment-{number}", "amount": amount, "status": "settled"}

    def require_stored(self, prefix: str, work: Work, done: int) -> None:
        stored = self.stored(prefix, work)
        require(stored == done, f"{type(self).__name__} did {done} {work}, but its database has {stored}.")

    @abstractmethod
    def steps(self, key: str, work: Work, more: More) -> None:
        """One run, which takes another step for as long as `more(the steps so far)` is true."""

    @abstractmethod
    def cycle(self, key: str) -> None:
        """Start, step, gate, decide, resume, step, finish."""

    @abstractmethod
    def waiting_cycle(self, key: str, before_deciding: Callable[[], None]) -> None:
        """A cycle in which the agent blocks at the gate, if the system lets it."""

    @abstractmethod
    def begin_long_run(self, key: str, steps: int) -> None:
        """A run that has done this many steps, and has more to do."""

    @abstractmethod
    def resume_long_run(self, key: str, steps: int) -> float:
        """The seconds from taking it up, with nothing of it in memory, to its next effect."""

    @abstractmethod
    def stored(self, prefix: str, work: Work) -> int:
        """How much of this work another connection finds, in the runs whose keys begin so."""

    @abstractmethod
    def close(self) -> None: ...
