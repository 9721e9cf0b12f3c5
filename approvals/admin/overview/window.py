"""The recent part of a table, cut short where it holds too much."""

from datetime import datetime, time, timedelta
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

DAYS = 14
MOST_KEPT = 500
MOST_READ = 2000


class Window(NamedTuple):
    """If it is `cut`, it starts later than `DAYS` ago, and the page must say so."""

    since: datetime
    cut: bool


def latest(
    seen: QuerySet[Any, Any], table: QuerySet[Any] | None, column: str, now: datetime
) -> tuple[list[Any], Window]:
    """`seen` has tuples that start with the time in `column`. `table` is what it is picked from, if that is long."""
    first_day = timezone.localdate(now) - timedelta(days=DAYS - 1)
    since = start = timezone.make_aware(datetime.combine(first_day, time.min))
    recent = {f"{column}__gte": start}
    if table is not None:
        times = table.filter(**recent).order_by(f"-{column}").values_list(column, flat=True)
        since = next(iter(times[MOST_READ : MOST_READ + 1]), start)
    rows = list(seen.filter(**{f"{column}__gte": since}).order_by(f"-{column}")[: MOST_KEPT + 1])
    if len(rows) > MOST_KEPT:
        return rows[:MOST_KEPT], Window(rows[MOST_KEPT - 1][0], cut=True)
    return rows, Window(since, cut=since > start)
