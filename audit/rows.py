"""Reading many rows: a batch at a time with no transaction left open, or all as of one moment."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from django.db import connection, models, transaction
from django.db.models import Case, F, QuerySet, When
from django.db.models.functions import Length
from django.db.models.lookups import LessThan

from audit.models import Entry, Payload
from audit.statements import on_postgresql

BATCH = 500
_SMALL = 16_000


def read(entries: QuerySet[Entry], by: str, *columns: str, payloads: bool = True) -> Iterator[tuple[Any, ...]]:
    """Yields `by`, which must be unique and sets the order, then the entry's text, its payload and `columns`."""
    small = When(LessThan(Length("payload__text"), _SMALL), then=F("payload__text"))
    payload = (F("payload__entry"), Case(small, output_field=models.TextField())) if payloads else ()
    ordered = rest = entries.order_by(by).values_list(by, "text", *columns, *payload)
    while True:
        batch = list(rest[:BATCH])
        for key, text, *more in batch:
            yield key, text, _payload(*more[-2:]) if payloads else None, *more[: len(columns)]
        if len(batch) < BATCH:
            return
        rest = ordered.filter(**{f"{by}__gt": batch[-1][0]})


def sealed(start: int, end: int, *columns: str, payloads: bool = True) -> Iterator[tuple[Any, ...]]:
    """As `read`, by index. Each query names a short range, so that no plan can make it a scan."""
    for first in range(start, end, BATCH - 1):
        between = Entry.objects.filter(position__index__gte=first, position__index__lt=min(first + BATCH - 1, end))
        yield from read(between, "position__index", *columns, payloads=payloads)


def _payload(entry_id: int | None, small: str | None) -> str | None:
    if entry_id is None or small is not None:
        return small
    return Payload.objects.filter(entry=entry_id).values_list("text", flat=True).first()


@contextmanager
def snapshot() -> Iterator[None]:
    """Reads that all see the same moment, and hold up no writer."""
    if connection.in_atomic_block:
        yield
        return
    with ExitStack() as stack:
        if on_postgresql():
            stack.enter_context(transaction.atomic())
            with connection.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        else:
            sqlite: Any = connection
            sqlite.ensure_connection()  # which sets the mode
            usual, sqlite.transaction_mode = sqlite.transaction_mode, "DEFERRED"
            try:
                stack.enter_context(transaction.atomic())
            finally:
                sqlite.transaction_mode = usual
        yield
