"""Querysets that are compiled once."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, QuerySet

from audit.statements.sessions import Later, Row, session

Value = str | int | datetime
_Converters = list[tuple[int, "_Converter"]]  # each with the place of its column


class Prepared:
    """Decorates a function that builds a `values_list` queryset. Called with values, it returns the rows.

    The function is called once, with placeholders, so it must not look at its arguments. Its constants are written
    into the text: a plan that is kept for any values could use no partial index, and might read a whole table.
    """

    def __init__(self, build: Callable[..., QuerySet[Any, Any]]) -> None:
        self._build = build
        self._compiled: tuple[str, list[int], _Converters] | None = None

    def __call__(self, *values: Value) -> list[Row]:
        return self.later(*values)()

    def later(self, *values: Value) -> Later:
        """Lets the query go with the others of an `in_one_trip`. Call the result for the rows."""
        for value in values:
            if isinstance(value, str) and "\x00" in value:
                return list  # PostgreSQL would raise instead of finding nothing
        sql, places, converters = self._compiled = self._compiled or self._compile(len(values))
        fetch = session().query(sql, [values[place] for place in places])
        return lambda: [_converted(row, converters) for row in fetch()] if converters else fetch()

    def _compile(self, count: int) -> tuple[str, list[int], _Converters]:
        compiler = self._build(*map(_Placeholder, range(count))).query.get_compiler(DEFAULT_DB_ALIAS)
        sql, template = compiler.as_sql()
        quote = compiler.connection.schema_editor().quote_value
        texts = ("%s" if isinstance(it, _Placeholder) else quote(it).replace("%", "%%") for it in template)
        sql = sql.replace("%%", "%%%%") % tuple(texts)
        places = [it.index for it in template if isinstance(it, _Placeholder)]
        converters = compiler.get_converters([column for column, _, _ in compiler.select])
        return sql, places, [(index, _Converter(*how)) for index, how in converters.items()]


class _Placeholder(Expression):
    def __init__(self, index: int) -> None:
        super().__init__()
        self.index = index

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


class _Converter(dict[Any, Any]):
    """Django's conversion of one column. Most values are one of a few, so it remembers those that cannot change."""

    _USUAL = frozenset(("null", "[]", 0, 1, None))

    def __init__(self, steps: Sequence[Callable[..., Any]], column: Any) -> None:
        self._steps, self._column = steps, column
        self._database = connections[DEFAULT_DB_ALIAS]  # only asked for its time zone, so any thread's will do

    def __missing__(self, stored: Any) -> Any:
        value = stored
        for step in self._steps:
            value = step(value, self._column, self._database)
        if stored in self._USUAL and isinstance(value, tuple | bool | None):
            self[stored] = value
        return value


def _converted(row: Row, converters: _Converters) -> Row:
    values = list(row)
    for index, converter in converters:
        values[index] = converter[values[index]]
    return values
