"""Each token's share of this process, so that one that floods it keeps no other out. All on the event loop."""

import asyncio
import time
from collections import OrderedDict

from django.conf import settings

AT_ONCE = 6  # fewer than there are threads, so that the next token finds one free
BURST_SECONDS = 2
_MOST_LANES = 100_000
_SMALL_BODY_BYTES = 16 * 1024
_BODIES_PER_LANE, _BODIES_IN_ALL = 2, 4


class Lane:
    def __init__(self, rate: int) -> None:
        self.turns = asyncio.Semaphore(AT_ONCE)
        self.body_bytes = 0
        self._rate = rate
        self._allowance = float(BURST_SECONDS * rate)
        self._counted_at = time.monotonic()

    def admits(self) -> bool:
        """Count a request, unless it is over the rate."""
        if not self._rate:
            return True
        now = time.monotonic()
        earned = (now - self._counted_at) * self._rate
        self._allowance, self._counted_at = min(self._allowance + earned, BURST_SECONDS * self._rate), now
        if self._allowance < 1:
            return False
        self._allowance -= 1
        return True


class Lanes:
    """A token gets its lane once a view has accepted it. Made-up tokens all share one, and use up nobody's rate."""

    def __init__(self) -> None:
        self.strangers = Lane(rate=0)
        self._known: OrderedDict[bytes, Lane] = OrderedDict()
        self._body_bytes = 0

    def of(self, authorization: bytes) -> Lane:
        return self._known.get(_token_in(authorization), self.strangers)

    def welcome(self, authorization: bytes) -> None:
        self._known.setdefault(_token_in(authorization), Lane(settings.AGENTPAUSE_RATE_LIMIT))
        if len(self._known) > _MOST_LANES:
            self._known.popitem(last=False)

    def resize_body(self, lane: Lane, old: int, new: int) -> bool:
        """Account for a body in memory that has grown or gone. False if the large bodies are now too many."""
        change = _charged(new) - _charged(old)
        lane.body_bytes += change
        self._body_bytes += change
        largest: int = settings.AGENTPAUSE_MAX_BODY_BYTES
        fits = lane.body_bytes <= _BODIES_PER_LANE * largest and self._body_bytes <= _BODIES_IN_ALL * largest
        return fits or change <= 0


def is_small(body: bytes) -> bool:
    return not _charged(len(body))


def _charged(size: int) -> int:
    return size if size > _SMALL_BODY_BYTES else 0


def _token_in(authorization: bytes) -> bytes:
    """As the views read it, so that no other spelling of the header gets a second lane."""
    return authorization.decode("latin-1").partition(" ")[2].strip().encode("latin-1")
