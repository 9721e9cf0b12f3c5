"""Hints to the web processes that streams have grown. A lost hint costs delay, never correctness."""

import threading
from collections.abc import Collection
from functools import partial
from itertools import islice

from django.db import transaction

from audit import statements

CHANNEL = "agentpause"
EVERYTHING = "*"
_NAMES_PER_NOTIFICATION = 40  # it holds 8000 bytes


class Outgoing:
    """The streams that this process has written to, for its watcher to pass on. Only a web process has one."""

    def __init__(self) -> None:
        self.is_watched = False
        self._streams: set[str] = set()
        self._added = threading.Condition()

    def add(self, streams: Collection[str]) -> None:
        with self._added:
            self._streams.update(streams)
            self._added.notify()

    def take(self, timeout: float) -> set[str]:
        with self._added:
            self._added.wait_for(lambda: self._streams, timeout)
            streams, self._streams = self._streams, set()
        return streams


outgoing = Outgoing()


def announce(streams: Collection[str]) -> None:
    # PostgreSQL commits transactions that notify one at a time, so a web process notifies afterwards, in batches.
    if outgoing.is_watched:
        transaction.on_commit(partial(outgoing.add, streams))
    elif statements.on_postgresql():
        notify(streams)


def notify(streams: Collection[str]) -> None:
    names = iter(streams)
    while some := list(islice(names, _NAMES_PER_NOTIFICATION)):
        statements.run("SELECT pg_notify(%s, %s)", CHANNEL, "\n".join(some))
