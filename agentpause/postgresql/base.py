"""Django's backend, with an end to waiting for a frozen server, or for the locks of a frozen node.

Timeouts would not do. A frozen server enforces none, its kernel still answers keepalives, and an export or a
migration may rightly take long. So a statement that gets no answer asks on a second connection what is wrong.
"""

import logging
import os
import socket
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg.errors import ConnectionTimeout
from psycopg.pq import TransactionStatus

from agentpause.sizing import WEB_CONNECTIONS, WORKER_CONNECTIONS

logger = logging.getLogger(__name__)

_QUIET_SECONDS = 3
_REST_SECONDS = 2
# Only the portal's own sessions, and only those that keep another waiting while they do nothing.
_END_FROZEN_SESSIONS = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE usename = current_user AND application_name = current_setting('application_name')
        AND xact_start IS NOT NULL AND wait_event_type = 'Client' AND state_change < now() - interval '10 seconds'
        AND pid IN (
            SELECT unnest(pg_blocking_pids(pid)) FROM pg_stat_activity
            WHERE datname = current_database() AND wait_event_type = 'Lock'
        )"""

_silent_until = 0.0


class DatabaseWrapper(base.DatabaseWrapper):
    _watchdog: "_Watchdog | None" = None

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = _connect(super().get_new_connection, conn_params)
        self._watchdog = _Watchdog(connection)
        _require_session(connection)
        self._watchdog.worth_waiting = lambda: _look_into_delay(conn_params)
        return connection

    def ensure_connection(self) -> None:
        super().ensure_connection()
        if self._watchdog:
            self._watchdog.last_used = time.monotonic()  # this is called before each statement

    def init_connection_state(self) -> None:
        super().init_connection_state()
        # PostgreSQL overrates `plans.any_of`, and would spend far longer compiling such a query than running it.
        self.connection.execute("SET jit = off")
        # Under a stricter default, what a command reads after waiting for a lock would be from before it waited.
        self.connection.execute("SET default_transaction_isolation = 'read committed'")


class _Watchdog:
    """Hangs up on a statement that has had no answer for a while, unless `worth_waiting` says to wait on."""

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self.worth_waiting: Callable[[], bool] = lambda: False
        self.last_used = time.monotonic()
        self._connection = weakref.ref(connection)
        threading.Thread(target=self._watch, name="database-watchdog", daemon=True).start()

    def _watch(self) -> None:
        while self._look():
            time.sleep(0.5)

    def _look(self) -> bool:
        """Returns whether the connection is still open."""
        connection = self._connection()
        if connection is None or connection.closed:
            return False
        is_waiting = connection.info.transaction_status == TransactionStatus.ACTIVE
        if is_waiting and time.monotonic() > self.last_used + _QUIET_SECONDS:
            if not self.worth_waiting():
                # The statement then fails as on any lost connection.
                with suppress(OSError, psycopg.Error), socket.socket(fileno=os.dup(connection.fileno())) as line:
                    line.shutdown(socket.SHUT_RDWR)
            self.last_used = time.monotonic()
        return True


def _require_session(connection: psycopg.Connection[Any]) -> None:
    """A pooler takes every connection at once, and then keeps its first statement waiting while the pool is full."""
    try:
        connection.autocommit = True
        connection.execute("SELECT 1")
    except psycopg.OperationalError as error:
        connection.close()
        raise psycopg.OperationalError(
            f"The database took a connection, but gave it no session within {_QUIET_SECONDS} seconds. "
            f"Behind PgBouncer, its pool is full: a web process needs {WEB_CONNECTIONS} connections, "
            f"and a worker {WORKER_CONNECTIONS}."
        ) from error


def _connect(connect: Callable[[dict[str, Any]], Any], params: dict[str, Any]) -> Any:
    """After a timeout, the requests that have queued up behind it fail at once, instead of each in its turn."""
    global _silent_until
    if time.monotonic() < _silent_until:
        raise ConnectionTimeout("The server is not answering.")
    try:
        return connect(params)
    except ConnectionTimeout:
        _silent_until = time.monotonic() + _REST_SECONDS
        raise


def _look_into_delay(params: dict[str, Any]) -> bool:
    """Returns whether the server answers at all."""
    try:
        with _connect(lambda given: psycopg.connect(**given, autocommit=True), params) as second:
            _Watchdog(second)
            if second.execute(_END_FROZEN_SESSIONS).rowcount:
                logger.warning("Ended the transaction of a process that held locks and had stopped responding.")
    except ConnectionTimeout:
        return False
    except psycopg.Error as error:  # a refusal, such as for too many connections, is an answer
        logger.warning("Could not find out why the database is slow: %s", error)
    return True
