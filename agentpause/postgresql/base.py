"""Django's backend, with an end to waiting for a frozen server, or for the locks of a frozen node.

Timeouts would not do. A frozen server enforces none, its kernel still answers keepalives, and an export or a
migration may rightly take long. So a statement that gets no answer asks on a second connection what is wrong.
"""

import logging
import os
import socket
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg.errors import ConnectionTimeout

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
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = _connect(super().get_new_connection, conn_params)
        connection.__class__ = _Watched  # Django has no setting for the class
        _require_session(connection)
        connection.worth_waiting = lambda: _look_into_delay(conn_params)
        return connection

    def init_connection_state(self) -> None:
        super().init_connection_state()
        # PostgreSQL overrates `plans.any_of`, and would spend far longer compiling such a query than running it.
        self.connection.execute("SET jit = off")
        # Under a stricter default, what a command reads after waiting for a lock would be from before it waited.
        self.connection.execute("SET default_transaction_isolation = 'read committed'")


class _Watched(psycopg.Connection[Any]):
    worth_waiting: Callable[[], bool] = staticmethod(lambda: False)

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        return super().wait(self._watched(gen), *args, **kwargs)

    def _watched(self, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """psycopg resumes an exchange ten times a second, also when the socket has nothing for it."""
        look_at = None
        try:
            awaited = next(exchange)
            while True:
                if ready := (yield awaited):
                    look_at = None
                elif look_at is None:
                    look_at = time.monotonic() + _QUIET_SECONDS
                elif look_at < time.monotonic():
                    look_at = None
                    if not self.worth_waiting():
                        self._hang_up()
                awaited = exchange.send(ready)
        except StopIteration as end:
            return end.value

    def _hang_up(self) -> None:
        """The exchange then fails as on any lost connection."""
        with socket.socket(fileno=os.dup(self.fileno())) as line, suppress(OSError):
            line.shutdown(socket.SHUT_RDWR)


def _require_session(connection: _Watched) -> None:
    """A pooler takes every connection at once, and then keeps its first statement waiting while the pool is full."""
    try:
        connection.autocommit = True
        connection.execute("SELECT 1")
    except psycopg.OperationalError as error:
        connection.close()
        raise psycopg.OperationalError(
            f"The database took a connection, but gave it no session within {_QUIET_SECONDS} seconds. "
            "Behind PgBouncer, its pool is full: a web process needs 14 connections, and a worker 6."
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
        with _connect(lambda given: _Watched.connect(**given, autocommit=True), params) as second:
            if second.execute(_END_FROZEN_SESSIONS).rowcount:
                logger.warning("Ended the transaction of a process that held locks and had stopped responding.")
    except ConnectionTimeout:
        return False
    except psycopg.Error as error:  # a refusal, such as for too many connections, is an answer
        logger.warning("Could not find out why the database is slow: %s", error)
    return True
