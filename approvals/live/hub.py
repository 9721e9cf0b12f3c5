"""Fans the watcher's news out to this process's waiters. Everything here runs on the event loop."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from approvals.actions.wakeups import EVERYTHING
from approvals.live.topics import ANY_STREAM

_REMEMBERED = 256


class Subscription:
    def __init__(self) -> None:
        self._woken = asyncio.Event()
        self._topics: set[str] = set()

    def wake(self, topics: Collection[str] = (EVERYTHING,)) -> None:
        self._topics.update(topics)
        self._woken.set()

    async def changes(self, timeout: float) -> set[str]:
        """The topics published since the last call, waiting for one if need be. Empty if the time ran out."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._woken.wait()
        self._woken.clear()
        topics, self._topics = self._topics, set()
        return topics


class Hub:
    def __init__(self) -> None:
        self.generation = 0
        self.closing = False
        self._recent: deque[Collection[str]] = deque(maxlen=_REMEMBERED)
        self._subscriptions: dict[str, set[Subscription]] = defaultdict(set)

    def publish(self, topics: Collection[str]) -> None:
        self.generation += 1
        self._recent.appendleft(topics)
        for topic in list(self._subscriptions) if EVERYTHING in topics else (*topics, ANY_STREAM):
            for subscription in self._subscriptions.get(topic, ()):
                subscription.wake(topics)

    def close(self) -> None:
        """Release every waiter, so that the server can stop."""
        self.closing = True
        self.publish({EVERYTHING})

    @contextmanager
    def subscribe(self, topics: Collection[str], since: int | None = None) -> Iterator[Subscription]:
        """`since` is the `generation` from before the caller last looked, so that nothing falls in between."""
        subscription = Subscription()
        missed = 0 if since is None else self.generation - since
        watched = {EVERYTHING, *topics}
        if missed > _REMEMBERED or any(not watched.isdisjoint(self._recent[age]) for age in range(missed)):
            subscription.wake()
        for topic in topics:
            self._subscriptions[topic].add(subscription)
        try:
            yield subscription
        finally:
            for topic in topics:
                self._subscriptions[topic].discard(subscription)
                if not self._subscriptions[topic]:
                    del self._subscriptions[topic]


hub = Hub()
