"""One thread in each web process, which learns of every process's writes."""

import asyncio
import logging
import threading
from collections.abc import Iterator

import psycopg
from django.db import Error, connection

from approvals import models
from approvals.actions import wakeups
from approvals.actions.wakeups import EVERYTHING
from approvals.live import topics
from approvals.live.hub import hub
from audit.models import Entry

logger = logging.getLogger(__name__)

_SQLITE_POLL_SECONDS = 0.05
_STOP_CHECK_SECONDS = 0.5
_RECONNECT_SECONDS = 1
_MOST_NAMED = 500


class Watcher(threading.Thread):
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(name="watcher", daemon=True)
        self._loop = loop
        self._stopping = threading.Event()

    def stop(self) -> None:
        self._stopping.set()
        self.join(timeout=5)

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                self._watch()
            except (Error, psycopg.Error) as error:
                logger.warning("The watcher lost the database, and will reconnect: %s", error)
            except Exception:
                logger.exception("The watcher failed, and will start again")
            connection.close()
            self._stopping.wait(_RECONNECT_SECONDS)

    def _watch(self) -> None:
        for streams in _listen() if connection.vendor == "postgresql" else _poll():
            if self._stopping.is_set():
                return
            if streams:
                self._loop.call_soon_threadsafe(hub.publish, _topics(streams))


def _listen() -> Iterator[set[str]]:
    with psycopg.connect(**connection.get_connection_params(), autocommit=True) as listener:
        listener.execute(f"LISTEN {wakeups.CHANNEL}")
        yield {EVERYTHING}  # whatever was written while nobody listened
        while True:
            heard = [*listener.notifies(timeout=_STOP_CHECK_SECONDS, stop_after=1), *listener.notifies(timeout=0)]
            yield {stream for notification in heard for stream in notification.payload.split("\n")}


def _poll() -> Iterator[set[str]]:
    """SQLite has one writer at a time, so entries become visible in the order of their ids."""
    cursor = Entry.objects.order_by("-id").values_list("id", flat=True).first() or 0
    yield {EVERYTHING}
    while True:
        wakeups.committed_here.wait(_SQLITE_POLL_SECONDS)
        wakeups.committed_here.clear()
        new = dict(Entry.objects.filter(id__gt=cursor).values_list("id", "stream"))
        cursor = max(new, default=cursor)
        yield set(new.values())


def _topics(streams: set[str]) -> set[str]:
    if EVERYTHING in streams or len(streams) > _MOST_NAMED:
        return {EVERYTHING}
    run_ids = [stream.removeprefix("run:") for stream in streams if stream.startswith("run:")]
    offered = models.Run.objects.filter(id__in=run_ids, claimable_since__isnull=False)
    found = streams | {topics.claimable(agent) for agent in offered.values_list("agent", flat=True)}
    return found if len(run_ids) == len(streams) else found | {topics.ACCESS}
