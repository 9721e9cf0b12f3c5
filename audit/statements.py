"""Statements that are built once and run often.

The ORM takes ten times as long to build a query as the database takes to answer it. So the queries that every
command makes are compiled from their querysets once, and rows are written without model instances.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.postgresql.base import ServerBindingCursor
from django.db.models import Expression, Model, QuerySet

Row = Sequence[Any]
# A plan made while a table was tiny reads all of it, and PostgreSQL would keep that plan until its next ANALYZE.
_STATEMENTS_PER_PLAN = 1000
_ROWS_WORTH_A_COPY = 50
_MOST_CURSORS = 100
_thread = threading.local()


class Prepared:
    """Decorates a function that builds a `values_list` queryset. Called with values, it returns the rows.

    The function is called once, with placeholders, so it must not look at its arguments.
    """

    def __init__(self, build: Callable[..., QuerySet[Any, Any]]) -> None:
        self._build = build
        self._compiled: tuple[str, Sequence[Any], list[_Converter]] | None = None

    def __call__(self, *values: str | int | datetime) -> list[Row]:
        # PostgreSQL raises on NUL instead of finding nothing.
        if any(isinstance(value, str) and "\x00" in value for value in values):
            return []
        session = _session()
        sql, template, converters = self._compiled = self._compiled or self._compile(len(values))
        parameters = [values[it.index] if isinstance(it, _Placeholder) else it for it in template]
        rows: list[Any] = [list(row) for row in session.run(sql, parameters).fetchall()]
        for converter in converters if rows else ():
            converter.apply(rows, session.database)
        return rows

    def _compile(self, count: int) -> tuple[str, Sequence[Any], list["_Converter"]]:
        compiler = self._build(*map(_Placeholder, range(count))).query.get_compiler(DEFAULT_DB_ALIAS)
        sql, template = compiler.as_sql()
        converters = compiler.get_converters([column for column, _, _ in compiler.select])
        return sql, template, [_Converter(index, *how) for index, how in converters.items()]


@cache
def on_postgresql() -> bool:
    return connections[DEFAULT_DB_ALIAS].vendor == "postgresql"


def run(sql: str, *parameters: str | int | datetime | None) -> None:
    _session().run(sql, parameters)


def insert(model: type[Model], rows: Sequence[Mapping[str, Any]]) -> None:
    """Every row names the same columns. The others get their defaults."""
    if not rows:
        return
    session = _session()
    target, fields = _insertion(model, tuple(rows[0]))
    values = [[_stored(f, row[name] if name in row else f.get_default()) for name, f in fields] for row in rows]
    if len(values) >= _ROWS_WORTH_A_COPY and on_postgresql():
        database = session.database
        with database.cursor() as cursor, database.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as to:
            for row in values:
                to.write_row(row)
    else:
        session.run_each(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(fields))})", values)


def update(model: type[Model], key: Mapping[str, str], changes: Mapping[str, Any]) -> None:
    sql, fields = _update(model, tuple(key), tuple(changes))
    _session().run(sql, [*map(_stored, fields, changes.values()), *key.values()])


class _Placeholder(Expression):
    def __init__(self, index: int) -> None:
        super().__init__()
        self.index = index

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


class _Converter:
    """Django's conversion of one column. Most values are one of a few, so it remembers those that cannot change."""

    _USUAL = frozenset(("null", "[]", 0, 1, None))

    def __init__(self, index: int, steps: Sequence[Callable[..., Any]], column: Any) -> None:
        self._index, self._steps, self._column = index, steps, column
        self._known: dict[Any, Any] = {}

    def apply(self, rows: list[list[Any]], database: Any) -> None:
        index, known = self._index, self._known
        for row in rows:
            stored = value = row[index]
            if stored in known:
                row[index] = known[stored]
                continue
            for step in self._steps:
                value = step(value, self._column, database)
            row[index] = value
            if stored in self._USUAL and isinstance(value, tuple | bool | None):
                known[stored] = value


class _Session:
    """One connection's cursors, kept for as long as it lasts. Django's own have PostgreSQL plan each statement anew."""

    def __init__(self, database: Any) -> None:
        self.database = database
        self.connection = database.connection
        self._statements = 0
        self._cursor_for = lru_cache(_MOST_CURSORS)(lambda sql: _new_cursor(database))
        if on_postgresql():
            self.connection.prepare_threshold, self.connection.prepared_max = 1, 300

    def run(self, sql: str, parameters: Sequence[Any]) -> Any:
        cursor = self._cursor(sql)
        cursor.execute(sql, _adapted(parameters))
        return cursor

    def run_each(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        if len(rows) == 1:
            self.run(sql, rows[0])
        else:
            self._cursor(sql).executemany(sql, [_adapted(row) for row in rows])

    def _cursor(self, sql: str) -> Any:
        self._statements += 1
        if self._statements % _STATEMENTS_PER_PLAN == 0 and on_postgresql():
            with self.database.wrap_database_errors:
                self.connection.execute("DISCARD PLANS")
        # Django's log of queries cannot read a prepared statement's text.
        return self.database.cursor() if self.database.force_debug_cursor else self._cursor_for(sql)


def _session() -> _Session:
    session: _Session | None = getattr(_thread, "session", None)
    database: Any = session.database if session else connections[DEFAULT_DB_ALIAS]
    database.close_if_health_check_failed()
    if session is None or session.connection is not database.connection:
        database = connections[DEFAULT_DB_ALIAS]
        database.ensure_connection()
        session = _thread.session = _Session(database)
    return session


def _new_cursor(database: Any) -> Any:
    """psycopg keeps its set-up for a statement only on a cursor that runs no other."""
    cursor: Any
    with database.wrap_database_errors:
        if on_postgresql():
            cursor = ServerBindingCursor(database.connection)  # type: ignore[call-arg]
        else:
            cursor = database.create_cursor()
            cursor.convert_query = cache(cursor.convert_query)
    return database.make_cursor(cursor)


def _adapted(values: Sequence[Any]) -> Sequence[Any]:
    if on_postgresql():
        return values
    return [str(it.astimezone(UTC).replace(tzinfo=None)) if isinstance(it, datetime) else it for it in values]


def _stored(field: Any, value: Any) -> Any:
    return field.get_prep_value(value) if hasattr(field, "from_db_value") else value


@cache
def _insertion(model: type[Model], given: tuple[str, ...]) -> tuple[str, list[tuple[str, Any]]]:
    every: Any = model._meta.fields
    fields = [(field.attname, field) for field in every if field.attname in given or not field.db_returning]
    return f"{_quoted(model._meta.db_table)} ({', '.join(_quoted(field.column) for _, field in fields)})", fields


@cache
def _update(model: type[Model], key: tuple[str, ...], changed: tuple[str, ...]) -> tuple[str, list[Any]]:
    assignments = ", ".join(f"{_quoted(column)} = %s" for column in changed)
    condition = " AND ".join(f"{_quoted(column)} = %s" for column in key)
    sql = f"UPDATE {_quoted(model._meta.db_table)} SET {assignments} WHERE {condition}"
    return sql, [model._meta.get_field(column) for column in changed]


def _quoted(name: str) -> str:
    return f'"{name}"'
