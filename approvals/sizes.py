"""Asking the database how large rows are before loading them, since each may hold several whole request bodies."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from django.db import connection
from django.db.models import BigIntegerField, Func, Model, QuerySet, TextField

from approvals.contract.world import R
from approvals.models.prepared import Records
from approvals.models.projection import Projection
from audit.models import Entry
from audit.statements import Prepared

PAGE_BYTES = 4 * 1024 * 1024
_MEASURED_AT_ONCE = 50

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


def first_of_run(model: type[Projection[R]], run_id: str, after: int, limit: int) -> tuple[list[R], bool]:
    """`first`, for a run's records in the order of its journal. Every resume reads these, so it is prepared."""
    measure, load = _queries(model)
    seqs: list[int] = []

    def sizes() -> Iterator[int]:
        while True:
            chunk = measure(run_id, seqs[-1] if seqs else after)
            for seq, size in chunk:
                seqs.append(seq)
                yield size
            if len(chunk) < _MEASURED_AT_ONCE:
                return

    count = min(fitting(islice(sizes(), limit + 1))[0], limit)
    return load(run_id, after, seqs[count - 1]) if count else [], len(seqs) > count


@cache
def _queries(model: type[Projection[Any]]) -> tuple[Prepared, Callable[..., list[Any]]]:
    every: QuerySet[Any] = model._default_manager.all()

    def after(run_id: str, seq: int) -> QuerySet[Any]:
        return every.filter(run=run_id, seq__gt=seq).order_by("seq")

    measure = Prepared(lambda run_id, seq: measured(after(run_id, seq)).values_list("seq", "size")[:_MEASURED_AT_ONCE])
    return measure, Records(model, lambda run_id, seq, last: after(run_id, seq).filter(seq__lte=last))
