"""How statements reach each database, on Django's connection and in its transaction."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections

from audit.statements.pipeline import Pipeline

Row = Sequence[Any]
Later = Callable[[], list[Row]]
_thread = threading.local()


@cache
def on_postgresql() -> bool:
    return connections[DEFAULT_DB_ALIAS].vendor == "postgresql"


def run(sql: str, *parameters: Any) -> None:
    session().run(sql, parameters)


def query(sql: str, *parameters: Any) -> Later:
    return session().query(sql, parameters)


def in_one_trip() -> AbstractContextManager[None]:
    """The statements inside run in order, by the end of the block at the latest, and their errors come as late.

    Asking for a query's rows, or using the ORM, sends those that have gathered.
    """
    return session().in_one_trip() if on_postgresql() else nullcontext()


class Session:
    """Through Django's cursors, which is how its query log and its execute wrappers get to see a statement."""

    def __init__(self, database: Any) -> None:
        self.database = database
        self.connection = database.connection

    def run(self, sql: str, *parameter_sets: Sequence[Any]) -> None:
        for parameters in parameter_sets:
            self.query(sql, parameters)()

    def query(self, sql: str, parameters: Sequence[Any]) -> Later:
        """SQLite has no round trips to save, so there a query is run only if its rows are asked for."""
        if on_postgresql():
            return self._fetch(sql, parameters).copy
        return lambda: self._fetch(sql, _for_sqlite(parameters))

    def _fetch(self, sql: str, parameters: Sequence[Any]) -> list[Row]:
        with self.database.cursor() as cursor:
            cursor.execute(sql, parameters)
            return list(cursor.fetchall()) if cursor.description else []

    def in_one_trip(self) -> AbstractContextManager[None]:
        return nullcontext()

    def send(self) -> None:
        """Nothing gathers here."""


class _SQLite(Session):
    def run(self, sql: str, *parameter_sets: Sequence[Any]) -> None:
        self.database.validate_no_broken_transaction()
        with self.database.wrap_database_errors:
            self.connection.executemany(_with_question_marks(sql), map(_for_sqlite, parameter_sets))

    def _fetch(self, sql: str, parameters: Sequence[Any]) -> list[Row]:
        self.database.validate_no_broken_transaction()
        with self.database.wrap_database_errors:
            return list(self.connection.execute(_with_question_marks(sql), parameters))


class _PostgreSQL(Session):
    def __init__(self, database: Any) -> None:
        super().__init__(database)
        self._pipeline = Pipeline(self.connection)
        self._gathered: list[tuple[str, Sequence[Any], list[Row]]] = []
        self.is_gathering = False

    def run(self, sql: str, *parameter_sets: Sequence[Any]) -> None:
        self._gathered += [(sql, parameters, []) for parameters in parameter_sets]
        if not self.is_gathering:
            self.send()

    def query(self, sql: str, parameters: Sequence[Any]) -> Later:
        rows: list[Row] = []
        self._gathered.append((sql, parameters, rows))
        if not self.is_gathering:
            self.send()

        def when_sent() -> list[Row]:
            self.send()
            return rows

        return when_sent

    @contextmanager
    def in_one_trip(self) -> Iterator[None]:
        assert self.database.in_atomic_block, "after an error, the statements that were not sent must not matter"
        self.is_gathering = True
        try:
            with self.database.execute_wrapper(self._send_first):
                yield
            self.send()
        finally:
            self.is_gathering, self._gathered = False, []

    def send(self) -> None:
        gathered, self._gathered = self._gathered, []
        if gathered:
            self.database.validate_no_broken_transaction()
            with self.database.wrap_database_errors:
                self._pipeline.exchange(gathered)

    def _send_first(self, execute: Callable[..., Any], *statement: Any) -> Any:
        self.send()
        return execute(*statement)


def session() -> Session:
    current: Session | None = getattr(_thread, "session", None)
    if isinstance(current, _PostgreSQL) and current.is_gathering:
        return current
    database: Any = current.database if current else connections[DEFAULT_DB_ALIAS]
    database.close_if_health_check_failed()
    if current is None or current.connection is not database.connection:
        database = connections[DEFAULT_DB_ALIAS]
        database.ensure_connection()
        current = _thread.session = (_PostgreSQL if on_postgresql() else _SQLite)(database)
    elif on_postgresql():
        database.ensure_connection()  # which tells the backend's watchdog that a statement begins
    return Session(database) if database.execute_wrappers or database.force_debug_cursor else current


@lru_cache(1000)
def _with_question_marks(sql: str) -> str:
    return sql % (("?",) * sql.replace("%%", "").count("%s"))


def _for_sqlite(values: Sequence[Any]) -> Sequence[Any]:
    return [str(it.astimezone(UTC).replace(tzinfo=None)) if isinstance(it, datetime) else it for it in values]
