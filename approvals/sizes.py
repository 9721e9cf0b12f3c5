"""Asking the database how large rows are before loading them, since each may hold several whole request bodies."""

from collections.abc import Iterable
from typing import Any, TypeVar

from django.db import connection
from django.db.models import BigIntegerField, Func, Model, QuerySet, TextField

from audit.models import Entry

PAGE_BYTES = 4 * 1024 * 1024

Row = TypeVar("Row", bound=Model)


class _Bytes(Func):
    """Of all the given columns together."""

    template = "(COALESCE(OCTET_LENGTH(%(expressions)s), 0))"
    arg_joiner = "), 0) + COALESCE(OCTET_LENGTH("
    output_field = BigIntegerField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        # OCTET_LENGTH came with SQLite 3.43.
        template = "(COALESCE(LENGTH(CAST(%(expressions)s AS BLOB)), 0))"
        return self.as_sql(compiler, connection, template=template, arg_joiner=" AS BLOB)), 0) + COALESCE(LENGTH(CAST(")


def measured(rows: QuerySet[Row]) -> QuerySet[Any]:
    """The rows, each with the `size` of its texts in bytes."""
    texts = [field.name for field in rows.model._meta.fields if isinstance(field, TextField)]
    return rows.annotate(size=_Bytes(*(["payload__text"] if rows.model is Entry else texts)))


def fitting(sizes: Iterable[int]) -> tuple[int, bool]:
    """How many rows of these sizes make a page, and whether any is left over. The first always fits."""
    count = total = 0
    for size in sizes:
        total += size
        if count and total > PAGE_BYTES:
            return count, True
        count += 1
    return count, False


def first(rows: QuerySet[Row], limit: int) -> tuple[list[Row], bool]:
    """As many of the ordered rows as make a page, and whether more follow."""
    sizes = measured(rows).values_list("size", flat=True)[: limit + 1]
    # SQLite reads a text to measure it, so it is stopped as soon as the page is full.
    count, more = fitting(sizes.iterator(chunk_size=8) if connection.vendor == "sqlite" else sizes)
    page = list(rows[: min(count, limit)])
    return page, bool(page) and (more or count > limit)
