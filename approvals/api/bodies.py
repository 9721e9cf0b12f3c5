"""Reading a request's body on the event loop, so that a slow or a large one holds no thread and bounded memory."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from django.http import HttpResponse

from approvals.api import problems

SECONDS = 60
SMALL_BYTES = 16 * 1024


class Refused(Exception):
    def __init__(self, response: HttpResponse) -> None:
        self.response = response


class Budget:
    """The bytes that large bodies may hold at once. Small ones are free."""

    def __init__(self, most: int, within: "Budget | None" = None) -> None:
        self._left = most
        self._within = within

    def resize(self, old: int, new: int) -> bool:
        """Account for a body that has grown or gone. False if that overdraws the budget."""
        growth = _charged(new) - _charged(old)
        self._left -= growth
        fits_above = self._within is None or self._within.resize(old, new)
        return growth <= 0 or (self._left >= 0 and fits_above)


@asynccontextmanager
async def held(scope: dict[str, Any], receive: Any, largest: int, budget: Budget) -> AsyncIterator[bytes]:
    """Raises `Refused`, leaving the rest unread, or ConnectionAbortedError."""
    if int(dict(scope["headers"]).get(b"content-length", 0)) > largest:
        raise Refused(problems.too_large(largest))
    parts, size, more = [], 0, True
    try:
        try:
            async with asyncio.timeout(SECONDS):
                while more:
                    if (message := await receive())["type"] == "http.disconnect":
                        raise ConnectionAbortedError
                    parts.append(message.get("body", b""))
                    fits = budget.resize(size, size := size + len(parts[-1]))
                    if size > largest:
                        raise Refused(problems.too_large(largest))
                    if not fits:
                        raise Refused(problems.slow_down("too_much_at_once", "Too many large bodies are under way."))
                    more = message.get("more_body", False)
        except TimeoutError:
            raise Refused(problems.problem(408, "too_slow", f"A body must arrive in {SECONDS} seconds.")) from None
        parts = [b"".join(parts)]
        yield parts[0]
    finally:
        budget.resize(size, 0)


def _charged(size: int) -> int:
    return size if size > SMALL_BYTES else 0
