"""The recent part of a table, cut short where it holds too much."""

from datetime import datetime, time, timedelta
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from approvals.selectors.visible_history import VisibleHistory

DAYS = 14
MOST_KEPT = 500
MOST_READ = 2000


class Window(NamedTuple):
    """If it is `cut`, it starts later than `DAYS` ago, and the page must say so."""

    since: datetime
    cut: bool


def latest(history: VisibleHistory, seen: QuerySet[Any, Any], column: str, now: datetime) -> tuple[list[Any], Window]:
    """`seen` has tuples that start with the time in `column`."""
    first_day = timezone.localdate(now) - timedelta(days=DAYS - 1)
    start = timezone.make_aware(datetime.combine(first_day, time.min))
    everyones = seen.model.objects.filter(**{f"{column}__gte": start}).order_by(f"-{column}")
    furthest = list(everyones.values_list(column, flat=True)[MOST_READ : MOST_READ + 1])
    since = furthest[0] if furthest and history.few is None else start
    rows = list(seen.filter(**{f"{column}__gte": since}).order_by(f"-{column}")[: MOST_KEPT + 1])
    if len(rows) > MOST_KEPT:
        return rows[:MOST_KEPT], Window(rows[MOST_KEPT - 1][0], cut=True)
    return rows, Window(since, cut=since > start)
