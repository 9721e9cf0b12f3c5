"""What a measure found, and how that stands against its target."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

T = TypeVar("T")
SMALL, LARGE = "Small", "Large"  # the series where the portal is compared with itself


class Invalid(Exception):
    """The figure would not mean what it says: work was not stored, say, or commits are not durable."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Invalid(otherwise)


@dataclass
class Sample:
    """One repetition. `cpu` is in milliseconds for each operation, by process."""

    value: float
    cpu: dict[str, float] = field(default_factory=dict)
    notes: dict[str, float] = field(default_factory=dict)
    timings: list[float] = field(default_factory=list)

    @classmethod
    def of(cls, seconds: Sequence[float], cpu: dict[str, float] | None = None) -> "Sample":
        """The median, in milliseconds."""
        timings = [1000 * each for each in seconds]
        return cls(statistics.median(timings), cpu or {}, timings=timings)


@dataclass(frozen=True)
class Target:
    """A bound on one series over the greatest of `over`, or with none of those, on the series itself."""

    series: str
    over: tuple[str, ...]
    relation: Literal["at least", "at most", "under"]
    bound: float


@dataclass
class Finding:
    measure: str
    series: dict[str, list[Sample]]
    target: Target

    def median(self, name: str) -> float:
        return statistics.median(sample.value for sample in self.series[name])

    @property
    def figure(self) -> float | None:
        """None if a system that it needs was left out."""
        target = self.target
        if not all(self.series.get(name) for name in (target.series, *target.over)):
            return None
        return self.median(target.series) / max(map(self.median, target.over), default=1)

    @property
    def met(self) -> bool | None:
        if (figure := self.figure) is None:
            return None
        bound = self.target.bound
        return {"at least": figure >= bound, "at most": figure <= bound, "under": figure < bound}[self.target.relation]


def in_turns(contestants: Sequence[T], repetitions: int) -> Iterator[T]:
    """Each once in every repetition, and another first each time, so that a drifting machine slows them alike."""
    for repetition in range(repetitions if contestants else 0):
        first = repetition % len(contestants)
        yield from (*contestants[first:], *contestants[:first])
