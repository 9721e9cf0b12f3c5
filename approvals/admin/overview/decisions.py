"""Recent decisions: how many of each outcome over time, and how long they took."""

from bisect import bisect_left, bisect_right
from collections import Counter
from datetime import UTC, datetime, time, timedelta
from math import ceil
from typing import NamedTuple

from django.utils import timezone

from approvals.admin.overview.window import DAYS, Window, latest
from approvals.selectors.visible_history import VisibleHistory

OUTCOMES = ("approved", "steered", "answered", "denied", "expired")
_WAITS = {
    60: "Under 1 min",
    300: "1 to 5 min",
    900: "5 to 15 min",
    3600: "15 to 60 min",
    4 * 3600: "1 to 4 hours",
    float("inf"): "Over 4 hours",
}


class Period(NamedTuple):
    label: str
    counts: list[int]  # in the order of OUTCOMES

    @property
    def total(self) -> int:
        return sum(self.counts)


class Wait(NamedTuple):
    label: str
    decisions: int
    share: int  # of the commonest, in percent


class Decisions(NamedTuple):
    window: Window
    span: str
    periods: list[Period]
    seconds: list[int]  # that each took, the shortest first

    @property
    def totals(self) -> list[tuple[str, int]]:
        return [(outcome, sum(period.counts[i] for period in self.periods)) for i, outcome in enumerate(OUTCOMES)]

    @property
    def total(self) -> int:
        return sum(period.total for period in self.periods)

    @property
    def median(self) -> int:
        return self._within(0.5)

    @property
    def nine_in_ten(self) -> int:
        return self._within(0.9)

    @property
    def waits(self) -> list[Wait]:
        below = [bisect_left(self.seconds, limit) for limit in _WAITS]
        counts = [upto - before for before, upto in zip([0, *below], below, strict=False)]
        return [Wait(label, n, ceil(100 * n / max(counts))) for label, n in zip(_WAITS.values(), counts, strict=True)]

    def _within(self, share: float) -> int:
        return self.seconds[ceil(share * len(self.seconds)) - 1]


def decisions(history: VisibleHistory, now: datetime) -> Decisions:
    seen = history.closed_approvals().filter(status__in=OUTCOMES).values_list("closed_at", "status", "requested_at")
    rows, window = latest(history, seen, "closed_at", now)
    span, starts = _periods(rows[-1][0] if rows else window.since, now)
    begins = list(starts)
    counts = Counter((bisect_right(begins, closed) - 1, status) for closed, status, _ in rows)
    periods = [
        Period(label, [counts[position, outcome] for outcome in OUTCOMES])
        for position, label in enumerate(starts.values())
    ]
    if window.cut:  # a period that was not read is not one without decisions
        periods = periods[max(bisect_right(begins, window.since) - 1, 0) :]
    waited = (closed - asked for closed, status, asked in rows if status != "expired")
    return Decisions(window, span, periods, sorted(max(round(wait.total_seconds()), 0) for wait in waited))


def _periods(oldest: datetime, now: datetime) -> tuple[str, dict[datetime, str]]:
    """The shortest span that reaches the oldest decision, and the start and label of each period in it."""
    local = timezone.localtime(now).replace(second=0, microsecond=0)
    for span, minutes, number in (("hour", 5, 12), ("24 hours", 60, 24)):
        last = local.replace(minute=local.minute - local.minute % minutes).astimezone(UTC)
        starts = [last - timedelta(minutes=minutes * back) for back in reversed(range(number))]
        if starts[0] <= oldest:
            return span, {start: f"{timezone.localtime(start):%H:%M}" for start in starts}
    days = [local.date() - timedelta(days=back) for back in reversed(range(DAYS))]
    return f"{DAYS} days", {timezone.make_aware(datetime.combine(day, time.min)): f"{day.day} {day:%b}" for day in days}
