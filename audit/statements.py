"""Statements that are built once and run often.

The ORM takes ten times as long to build a query as the database takes to answer it. So the queries that every
command makes are compiled from their querysets once, and rows are written without model instances.
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Model, QuerySet

Row = Sequence[Any]
# A plan made while a table was tiny reads all of it, and PostgreSQL would keep that plan until its next ANALYZE.
_STATEMENTS_PER_PLAN = 1000
_ROWS_WORTH_A_COPY = 50


class Prepared:
    """Decorates a function that builds a `values_list` queryset. Called with values, it returns the rows.

    The function is called once, with placeholders, so it must not look at its arguments.
    """

    def __init__(self, build: Callable[..., QuerySet[Any, Any]]) -> None:
        self._build = build
        self._compiled: tuple[str, Sequence[Any], Mapping[int, Any]] | None = None

    def __call__(self, *values: str | int | datetime) -> list[Row]:
        # PostgreSQL raises on NUL instead of finding nothing.
        if any(isinstance(value, str) and "\x00" in value for value in values):
            return []
        session = _session()
        sql, template, converters = self._compiled = self._compiled or self._compile(len(values))
        parameters = [session.adapt(values[it.index]) if isinstance(it, _Placeholder) else it for it in template]
        rows = session.run(sql, parameters).fetchall()
        return [_converted(row, converters, session.database) for row in rows] if converters else rows

    def _compile(self, count: int) -> tuple[str, Sequence[Any], Mapping[int, Any]]:
        compiler = self._build(*map(_Placeholder, range(count))).query.get_compiler(DEFAULT_DB_ALIAS)
        sql, template = compiler.as_sql()
        return sql, template, compiler.get_converters([column for column, _, _ in compiler.select])


def run(sql: str, *parameters: str | int | datetime | None) -> None:
    session = _session()
    session.run(sql, [session.adapt(value) for value in parameters])


def insert(model: type[Model], rows: Sequence[Mapping[str, Any]]) -> None:
    """Every row names the same columns. The others get their defaults."""
    if not rows:
        return
    session = _session()
    target, fields = _insertion(model, tuple(rows[0]))
    values = [[session.stored(f, row[name] if name in row else f.get_default()) for name, f in fields] for row in rows]
    sql = f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(fields))})"
    if len(values) == 1:
        session.run(sql, values[0])
    elif len(values) < _ROWS_WORTH_A_COPY or session.database.vendor != "postgresql":
        session.cursor().executemany(sql, values)
    else:
        with session.database.wrap_database_errors, session.cursor().copy(f"COPY {target} FROM STDIN") as copy:
            for row in values:
                copy.write_row(row)


def update(model: type[Model], key: Mapping[str, str], changes: Mapping[str, Any]) -> None:
    session = _session()
    sql, fields = _update(model, tuple(key), tuple(changes))
    session.run(sql, [*map(session.stored, fields, changes.values()), *key.values()])


class _Placeholder(Expression):
    def __init__(self, index: int) -> None:
        super().__init__()
        self.index = index

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


class _Session:
    """One connection's cursor, kept for as long as it lasts. Django's own has PostgreSQL plan each statement anew."""

    def __init__(self, database: Any) -> None:
        self.database = database
        self.connection = database.connection
        self._statements = 0
        self._cursor: Any
        if database.vendor == "postgresql":
            from django.db.backends.postgresql.base import ServerBindingCursor

            self.connection.prepare_threshold, self.connection.prepared_max = 1, 300
            self._cursor = ServerBindingCursor(self.connection)  # type: ignore[call-arg]
        else:
            self._cursor = database.create_cursor()
            self._cursor.convert_query = cache(self._cursor.convert_query)
        self._wrapped = database.make_cursor(self._cursor)

    def cursor(self) -> Any:
        return self.database.make_debug_cursor(self._cursor) if self.database.force_debug_cursor else self._wrapped

    def run(self, sql: str, parameters: Sequence[Any]) -> Any:
        self._statements += 1
        if self._statements % _STATEMENTS_PER_PLAN == 0 and self.database.vendor == "postgresql":
            with self.database.wrap_database_errors:
                self.connection.execute("DISCARD PLANS")
        cursor = self.cursor()
        cursor.execute(sql, parameters)
        return cursor

    def adapt(self, value: Any) -> Any:
        return self.database.ops.adapt_datetimefield_value(value) if isinstance(value, datetime) else value

    def stored(self, field: Any, value: Any) -> Any:
        return field.get_prep_value(value) if hasattr(field, "from_db_value") else self.adapt(value)


def _session() -> _Session:
    database: Any = connections[DEFAULT_DB_ALIAS]
    database.close_if_health_check_failed()
    if database.connection is None:
        database.ensure_connection()
    session: _Session | None = getattr(database, "statements_session", None)
    if session is None or session.connection is not database.connection:
        with database.wrap_database_errors:
            session = database.statements_session = _Session(database)
    return session


def _converted(row: Row, converters: Mapping[int, Any], database: Any) -> Row:
    values = list(row)
    for index, (steps, column) in converters.items():
        for convert in steps:
            values[index] = convert(values[index], column, database)
    return values


@cache
def _insertion(model: type[Model], given: tuple[str, ...]) -> tuple[str, list[tuple[str, Any]]]:
    every: Any = model._meta.fields
    fields = [(field.attname, field) for field in every if field.attname in given or not field.db_returning]
    return f"{model._meta.db_table} ({', '.join(_quoted(field.column) for _, field in fields)})", fields


@cache
def _update(model: type[Model], key: tuple[str, ...], changed: tuple[str, ...]) -> tuple[str, list[Any]]:
    assignments = ", ".join(f"{_quoted(column)} = %s" for column in changed)
    condition = " AND ".join(f"{_quoted(column)} = %s" for column in key)
    sql = f"UPDATE {model._meta.db_table} SET {assignments} WHERE {condition}"
    return sql, [model._meta.get_field(column) for column in changed]


def _quoted(column: str) -> str:
    return f'"{column}"'
