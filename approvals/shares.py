"""How much of a web process each caller may hold at once. Everything here runs on the event loop."""

from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

# For a reader to take the next piece of what it is sent. After that it is dropped.
READING_SECONDS = 15


class Full(Exception):
    pass


class Shares:
    """A caller that holds nothing may go over `each`, so that one large answer always fits."""

    def __init__(self, each: int, in_all: int) -> None:
        self.each, self.in_all = each, in_all
        self._held: Counter[Hashable] = Counter()
        self._total = 0

    @contextmanager
    def taken(self, caller: Hashable, amount: int = 1) -> Iterator[None]:
        """Raises Full."""
        held = self._held[caller]
        if (held and held + amount > self.each) or (self._total and self._total + amount > self.in_all):
            raise Full
        self._held[caller] += amount
        self._total += amount
        try:
            yield
        finally:
            self._total -= amount
            self._held[caller] -= amount
            if not self._held[caller]:
                del self._held[caller]
