"""Asking the database how large rows are before loading them, since each may hold several whole request bodies."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

from django.db.models import BigIntegerField, Func, Model, QuerySet, TextField

from audit.models import Entry
from audit.statements import Prepared, Row, on_postgresql

M = TypeVar("M", bound=Model)
PAGE_BYTES = 4 * 1024 * 1024


class _Bytes(Func):
    """Of all the given columns together."""

    template = "(COALESCE(OCTET_LENGTH(%(expressions)s), 0))"
    arg_joiner = "), 0) + COALESCE(OCTET_LENGTH("
    output_field = BigIntegerField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        # OCTET_LENGTH came with SQLite 3.43.
        template = "(COALESCE(LENGTH(CAST(%(expressions)s AS BLOB)), 0))"
        return self.as_sql(compiler, connection, template=template, arg_joiner=" AS BLOB)), 0) + COALESCE(LENGTH(CAST(")


def measured(rows: QuerySet[Any]) -> QuerySet[Any]:
    """The rows, each with the `size` of its texts in bytes."""
    texts = [field.name for field in rows.model._meta.fields if isinstance(field, TextField)]
    sized: QuerySet[Any] = rows.annotate(size=_Bytes(*(["payload__text"] if rows.model is Entry else texts)))
    return sized


def fitting(sizes: Iterable[int]) -> tuple[int, bool]:
    """How many rows of these sizes make a page, and whether any is left over. The first always fits."""
    count = total = 0
    for size in sizes:
        total += size
        if count and total > PAGE_BYTES:
            return count, True
        count += 1
    return count, False


def first_page(rows: QuerySet[M], limit: int) -> tuple[list[M], bool]:
    """As many of the ordered rows as make a page, and whether more follow."""
    sizes = measured(rows).values_list("size", flat=True)[: limit + 1]
    count, more = fitting(sizes if on_postgresql() else sizes.iterator(chunk_size=8))
    page = list(rows[: min(count, limit)])
    return page, bool(page) and (more or count > limit)


class RowsOfARun:
    """Prepared queries for a run's rows of one table, in the order of its journal. `values` chooses the columns."""

    def __init__(self, model: type[Model], values: Callable[[QuerySet[Any]], QuerySet[Any, Any]]) -> None:
        def after(run_id: str, seq: int) -> QuerySet[Any]:
            return model._default_manager.filter(run=run_id, seq__gt=seq).order_by("seq")

        def measure(run_id: str, seq: int) -> QuerySet[Any, Any]:
            return measured(after(run_id, seq)).values_list("seq", "size")[: _measured_at_once()]

        self._measure = Prepared(measure)
        self._load = Prepared(lambda run_id, seq, last: values(after(run_id, seq).filter(seq__lte=last)))

    def page(self, run_id: str, after: int, limit: int) -> tuple[list[Row], bool]:
        """As many as make a page, and whether more follow."""
        seqs: list[int] = []
        count = min(fitting(islice(self._sizes(run_id, after, seqs), limit + 1))[0], limit)
        return self._load(run_id, after, seqs[count - 1]) if count else [], len(seqs) > count

    def _sizes(self, run_id: str, after: int, seqs: list[int]) -> Iterator[int]:
        while chunk := self._measure(run_id, seqs[-1] if seqs else after):
            seqs += [seq for seq, _ in chunk]
            yield from [size for _, size in chunk]
            if len(chunk) < _measured_at_once():
                return


def _measured_at_once() -> int:
    """SQLite reads a text to measure it, so it must be stopped soon after the page is full."""
    return 500 if on_postgresql() else 50
