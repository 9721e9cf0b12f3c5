"""Writing rows without model instances."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from django.db import connection
from django.db.models import Model

from audit.statements.sessions import on_postgresql, run, session

_ROWS_WORTH_A_COPY = 50


def insert(model: type[Model], rows: Sequence[Mapping[str, Any]]) -> None:
    """Every row names the same columns. The others get their defaults."""
    if not rows:
        return
    target, fields = _insertion(model, tuple(rows[0]))
    values = [[_stored(f, row[name] if name in row else f.get_default()) for name, f in fields] for row in rows]
    if len(values) >= _ROWS_WORTH_A_COPY and on_postgresql():
        _copy(target, values)
    else:
        session().run(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(fields))})", *values)


def update(model: type[Model], key: Mapping[str, str], changes: Mapping[str, Any]) -> None:
    sql, fields = _update(model, tuple(key), tuple(changes))
    run(sql, *map(_stored, fields, changes.values()), *key.values())


def delete(model: type[Model], key: Mapping[str, str]) -> None:
    """Nothing cascades."""
    run(f"DELETE FROM {_quoted(model._meta.db_table)} WHERE {_equations(key, ' AND ')}", *key.values())


def _copy(target: str, rows: Iterable[Sequence[Any]]) -> None:
    session().send()
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as to:
        for row in rows:
            to.write_row(row)


def _stored(field: Any, value: Any) -> Any:
    return field.get_prep_value(value) if hasattr(field, "from_db_value") else value


@cache
def _insertion(model: type[Model], given: tuple[str, ...]) -> tuple[str, list[tuple[str, Any]]]:
    every: Any = model._meta.fields
    fields = [(field.attname, field) for field in every if field.attname in given or not field.db_returning]
    return f"{_quoted(model._meta.db_table)} ({', '.join(_quoted(field.column) for _, field in fields)})", fields


@cache
def _update(model: type[Model], key: tuple[str, ...], changed: tuple[str, ...]) -> tuple[str, list[Any]]:
    sql = f"UPDATE {_quoted(model._meta.db_table)} SET {_equations(changed, ', ')} WHERE {_equations(key, ' AND ')}"
    return sql, [model._meta.get_field(column) for column in changed]


def _equations(columns: Iterable[str], joiner: str) -> str:
    return joiner.join(f"{_quoted(column)} = %s" for column in columns)


def _quoted(name: str) -> str:
    return f'"{name}"'
