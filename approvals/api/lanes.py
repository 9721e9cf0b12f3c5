"""Each token's share of this process, so that one that floods it keeps no other out. All on the event loop."""

import asyncio
import time
from collections import OrderedDict

from django.conf import settings

from approvals.api.bodies import Budget

AT_ONCE = 5  # fewer than there are threads, so that the next token finds one free
BURST_SECONDS = 2
_MOST_LANES = 100_000
_BODIES_PER_LANE, _BODIES_OF_ALL_TOKENS = 2, 8


class Lane:
    def __init__(self, rate: int = 0, at_once: int = AT_ONCE, within: Budget | None = None) -> None:
        self.turns = asyncio.Semaphore(at_once)
        self.budget = Budget(_BODIES_PER_LANE * settings.AGENTPAUSE_MAX_BODY_BYTES, within)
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
        self.strangers, self._tokenless = Lane(at_once=2), Lane(at_once=1)
        self._known: OrderedDict[bytes, Lane] = OrderedDict()
        self._budget = Budget(_BODIES_OF_ALL_TOKENS * settings.AGENTPAUSE_MAX_BODY_BYTES)

    def of(self, authorization: bytes) -> Lane:
        return self._known.get(_token_in(authorization), self.strangers) if authorization else self._tokenless

    def is_a_tokens(self, lane: Lane) -> bool:
        return lane not in (self.strangers, self._tokenless)

    def welcome(self, authorization: bytes) -> None:
        self._known.setdefault(_token_in(authorization), Lane(settings.AGENTPAUSE_RATE_LIMIT, within=self._budget))
        if len(self._known) > _MOST_LANES:
            self._known.popitem(last=False)


def _token_in(authorization: bytes) -> bytes:
    """As the views read it, so that no other spelling of the header gets a second lane."""
    return authorization.decode("latin-1").partition(" ")[2].strip().encode("latin-1")
