"""The threads that run the API's views, each with a database connection that it keeps."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import partial
from typing import Literal, TypeVar

from django.db import Error, OperationalError, close_old_connections, connection
from django.http import HttpResponse

from approvals.api import problems
from approvals.commands import locks, reading
from audit.statements import on_postgresql

T = TypeVar("T")
View = Callable[[], HttpResponse]
Kind = Literal["small write", "long-poll", "other"]
THREADS = 6
_THREADS_FOR_POLLS = 1  # so that a crowd of waiters queues among itself, and leaves most of the GIL to others
_MOST_IN_A_GROUP = 32
_STAND_STILL_SECONDS = 0.05
# Checking a connection costs a round trip. A busy one shows soon enough that it is dead, and that request gets 503.
_CHECK_AFTER_IDLE_SECONDS = 0.2
_thread = threading.local()


class Threads:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(THREADS, thread_name_prefix="api")
        self._polls = ThreadPoolExecutor(_THREADS_FOR_POLLS, thread_name_prefix="api-polls")
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="api-writer")
        self._queued: list[tuple[View, asyncio.Future[HttpResponse]]] = []
        self._writing: asyncio.Task[None] | None = None
        self._groups_writes = not on_postgresql()

    async def answer(self, view: View, kind: Kind) -> HttpResponse:
        """SQLite has one writer, and a commit is a third of a write. So the writes that queue up share one."""
        loop, view = asyncio.get_running_loop(), partial(copy_context().run, view)
        if not (kind == "small write" and self._groups_writes):
            return await loop.run_in_executor(self._polls if kind == "long-poll" else self._pool, _connected, view)
        answered: asyncio.Future[HttpResponse] = loop.create_future()
        self._queued.append((view, answered))
        self._writing = self._writing or loop.create_task(self._write())
        return await answered

    async def _write(self) -> None:
        while self._queued:
            group, self._queued = self._queued[:_MOST_IN_A_GROUP], self._queued[_MOST_IN_A_GROUP:]
            done = self._writer.submit(_connected, partial(together, [view for view, _ in group]))
            # Two threads that keep handing each other the GIL are slower than one, so the loop stands still a moment.
            if wait([done], _STAND_STILL_SECONDS).not_done:
                await asyncio.wait([asyncio.wrap_future(done)])
            for place, (_, answered) in enumerate(group):
                if answered.cancelled():
                    continue
                if error := done.exception():
                    answered.set_exception(error)
                else:
                    answered.set_result(done.result()[place])
            await asyncio.sleep(0)
        self._writing = None


def together(views: list[View]) -> list[HttpResponse]:
    """No answer is returned before the commit. If one view fails, nothing is kept, and each is run again alone."""
    if len(views) > 1:
        try:
            return reading.under_lock(locks.sharing_a_commit, lambda: [_unless_it_failed(view()) for view in views])
        except OperationalError as error:
            return [problems.from_exception(error, {}) for _ in views]  # type: ignore[misc]
        except (Error, _Failed):
            pass
    return [view() for view in views]


class _Failed(Exception):
    pass


def _unless_it_failed(response: HttpResponse) -> HttpResponse:
    # After some errors SQLite has rolled back by itself, and the earlier answers would be lies.
    if connection.needs_rollback or not connection.connection.in_transaction:
        raise _Failed
    return response


def _connected(work: Callable[[], T]) -> T:
    if connection.errors_occurred or time.monotonic() - getattr(_thread, "used_at", 0) > _CHECK_AFTER_IDLE_SECONDS:
        close_old_connections()
    try:
        return work()
    finally:
        _thread.used_at = time.monotonic()
