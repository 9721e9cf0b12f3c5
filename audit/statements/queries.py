"""Querysets that are compiled once."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from django.db import DEFAULT_DB_ALIAS
from django.db.models import Expression, QuerySet

from audit.statements.sessions import Later, Row, session

Value = str | int | datetime


class Prepared:
    """Decorates a function that builds a `values_list` queryset. Called with values, it returns the rows.

    The function is called once, with placeholders, so it must not look at its arguments.
    """

    def __init__(self, build: Callable[..., QuerySet[Any, Any]]) -> None:
        self._build = build
        self._compiled: tuple[str, Sequence[Any], list[_Converter]] | None = None

    def __call__(self, *values: Value) -> list[Row]:
        return self.later(*values)()

    def later(self, *values: Value) -> Later:
        """Lets the query go with the others of an `in_one_trip`. Call the result for the rows."""
        for value in values:
            if isinstance(value, str) and "\x00" in value:
                return list  # PostgreSQL would raise instead of finding nothing
        sql, template, converters = self._compiled = self._compiled or self._compile(len(values))
        current = session()
        fetch = current.query(sql, [values[it.index] if isinstance(it, _Placeholder) else it for it in template])

        def converted() -> list[Row]:
            rows: list[Any] = fetch()
            if converters:
                rows = list(map(list, rows))
            for converter in converters if rows else ():
                converter.apply(rows, current.database)
            return rows

        return converted

    def _compile(self, count: int) -> tuple[str, Sequence[Any], list["_Converter"]]:
        compiler = self._build(*map(_Placeholder, range(count))).query.get_compiler(DEFAULT_DB_ALIAS)
        sql, template = compiler.as_sql()
        converters = compiler.get_converters([column for column, _, _ in compiler.select])
        return sql, template, [_Converter(index, *how) for index, how in converters.items()]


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
