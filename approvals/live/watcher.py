"""The threads with which a web process learns of every process's writes, and tells the others of its own."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator

import psycopg
from django.db import Error, connection

from approvals import models
from approvals.commands import wakeups
from approvals.commands.wakeups import EVERYTHING, outgoing
from approvals.live import topics
from approvals.live.hub import hub
from audit.models import Entry
from audit.statements import Prepared, on_postgresql

logger = logging.getLogger(__name__)

_SQLITE_POLL_SECONDS = 0.05
_STOP_CHECK_SECONDS = 0.5
_RECONNECT_SECONDS = 1
_RUNS_WORTH_ONE_QUERY = 10
_MOST_RUNS_LOOKED_UP = 500


class Watcher:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._stopping = threading.Event()
        jobs = [self._watch, self._relay] if on_postgresql() else [self._watch]
        self._threads = [threading.Thread(target=self._keep, args=[job], name="watcher", daemon=True) for job in jobs]

    def start(self) -> None:
        outgoing.is_watched = True
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        outgoing.is_watched = False
        self._stopping.set()
        for thread in self._threads:
            thread.join(timeout=5)

    def _keep(self, job: Callable[[], None]) -> None:
        while not self._stopping.is_set():
            try:
                job()
            except (Error, psycopg.Error) as error:
                logger.warning("The watcher lost the database, and will reconnect: %s", error)
            except Exception:
                logger.exception("The watcher failed, and will start again")
            connection.close()
            self._stopping.wait(_RECONNECT_SECONDS)

    def _watch(self) -> None:
        for streams in _listen() if on_postgresql() else _poll():
            if self._stopping.is_set():
                return
            if streams:
                self._loop.call_soon_threadsafe(hub.publish, _topics(streams))

    def _relay(self) -> None:
        pace = _Pace()
        while (streams := outgoing.take(_STOP_CHECK_SECONDS)) or not self._stopping.is_set():
            try:
                wakeups.notify(streams)
            except BaseException:
                outgoing.add(streams)
                raise
            pace.rest()


class _Pace:
    """Passes on a few writes at once, and a flood of them in batches, which cost little more than one."""

    _SECONDS_PER_ROUND = 0.02
    _ROUNDS_IN_A_BURST = 20

    def __init__(self) -> None:
        self._busy_until = 0.0

    def rest(self) -> None:
        now = time.monotonic()
        self._busy_until = max(self._busy_until, now) + self._SECONDS_PER_ROUND
        if (ahead := self._busy_until - now - self._ROUNDS_IN_A_BURST * self._SECONDS_PER_ROUND) > 0:
            time.sleep(ahead)


def _listen() -> Iterator[set[str]]:
    with psycopg.connect(**connection.get_connection_params(), autocommit=True) as listener:
        listener.execute(f"LISTEN {wakeups.CHANNEL}")
        yield {EVERYTHING}  # whatever was written while nobody listened
        while True:
            heard = [*listener.notifies(timeout=_STOP_CHECK_SECONDS, stop_after=1), *listener.notifies(timeout=0)]
            yield {stream for notification in heard for stream in notification.payload.split("\n")}


_entries_after = Prepared(lambda cursor: Entry.objects.filter(id__gt=cursor).values_list("id", "stream"))


def _poll() -> Iterator[set[str]]:
    """SQLite has one writer at a time, so entries become visible in the order of their ids."""
    cursor, pace = Entry.objects.order_by("-id").values_list("id", flat=True).first() or 0, _Pace()
    yield {EVERYTHING}
    while True:
        outgoing.take(_SQLITE_POLL_SECONDS)
        new = {row[0]: row[1] for row in _entries_after(cursor)}
        cursor = max(new, default=cursor)
        yield set(new.values())
        pace.rest()


_offered_to = Prepared(
    lambda run_id: models.Run.objects.filter(id=run_id, claimable_since__isnull=False).values_list("agent")
)


def _topics(streams: set[str]) -> set[str]:
    if EVERYTHING in streams:
        return {EVERYTHING}
    run_ids = [stream.removeprefix("run:") for stream in streams if stream.startswith("run:")]
    found = streams | {topics.claimable(agent) for agent in _agents_offered(run_ids)}
    return found if len(run_ids) == len(streams) else found | {topics.ACCESS}


def _agents_offered(run_ids: list[str]) -> Iterable[str]:
    if len(run_ids) < _RUNS_WORTH_ONE_QUERY:
        return [agent for run_id in run_ids for (agent,) in _offered_to(run_id)]
    offered = models.Run.objects.filter(claimable_since__isnull=False)
    if len(run_ids) <= _MOST_RUNS_LOOKED_UP:
        offered = offered.filter(id__in=run_ids)
    return offered.values_list("agent", flat=True).distinct()
