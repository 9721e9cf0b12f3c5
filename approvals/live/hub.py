"""Fans the watcher's news out to this process's waiters. Everything here runs on the event loop."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Collection
from typing import Self

from approvals.commands.wakeups import EVERYTHING
from approvals.live.topics import ANY_STREAM

_REMEMBERED = 256


class Subscription:
    """Hears news inside its `with`. There are thousands, so it does without an `Event` and a generator."""

    __slots__ = ("_heard", "_subscriptions", "_topics", "_waiting")

    def __init__(self, topics: Collection[str], subscriptions: dict[str, set["Subscription"]]) -> None:
        self._topics, self._subscriptions = topics, subscriptions
        self._heard: set[str] | None = None
        self._waiting: asyncio.Future[None] | None = None

    def __enter__(self) -> Self:
        for topic in self._topics:
            self._subscriptions[topic].add(self)
        return self

    def __exit__(self, *_: object) -> None:
        for topic in self._topics:
            self._subscriptions[topic].discard(self)
            if not self._subscriptions[topic]:
                del self._subscriptions[topic]

    def wake(self, topics: Collection[str] = (EVERYTHING,)) -> None:
        self._heard = self._heard or set()
        self._heard.update(topics)
        self._stop_waiting()

    async def changes(self, timeout: float) -> set[str]:
        """The topics published since the last call, waiting for one if need be. Empty if the time ran out."""
        if not self._heard:
            loop = asyncio.get_running_loop()
            self._waiting = loop.create_future()
            timer = loop.call_later(timeout, self._stop_waiting)
            try:
                await self._waiting
            finally:
                timer.cancel()
        heard, self._heard = self._heard, None
        return heard or set()

    def _stop_waiting(self) -> None:
        if self._waiting and not self._waiting.done():
            self._waiting.set_result(None)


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

    def subscribe(self, topics: Collection[str], since: int | None = None) -> Subscription:
        """`since` is the `generation` from before the caller last looked, so that nothing falls in between."""
        subscription = Subscription(topics, self._subscriptions)
        missed = 0 if since is None else self.generation - since
        watched = {EVERYTHING, *topics}
        if missed > _REMEMBERED or any(not watched.isdisjoint(self._recent[age]) for age in range(missed)):
            subscription.wake()
        return subscription


hub = Hub()
