"""A framework that stops for one call may cancel the calls beside it in the middle of their effects."""

import threading
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agentpause_client.drivers import Driver
from agentpause_client.errors import Unavailable
from agentpause_client.holds import Hold

TICK_SECONDS = 0.02


class Siblings:
    def __init__(self) -> None:
        self._under_way: Counter[object] = Counter()
        self._lock = threading.Lock()

    @asynccontextmanager
    async def beside(self, driver: Driver, group: object) -> AsyncIterator[None]:
        """A hold leaves this block only once the group's other calls have finished or stopped."""
        with self._lock:
            self._under_way[group] += 1
        try:
            try:
                yield
            finally:
                with self._lock:
                    self._under_way -= Counter([group])
        except (Hold, Unavailable):
            while self._under_way[group]:
                await driver.sleep(TICK_SECONDS)
            raise
