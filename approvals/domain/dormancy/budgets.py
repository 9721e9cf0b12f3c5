"""How much more a run may sleep."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from approvals.domain.records import Extension, Run, Sleep
from approvals.domain.state import State


class Allowance(Struct, frozen=True):
    """One measure of a budget. `limit` and `left` are None where it has no limit.

    `reserved` is the part of `used` that sleeps under way hold, and give back if they end early.
    """

    limit: int | None
    used: int
    left: int | None
    reserved: int = 0

    @property
    def spent(self) -> int:
        return self.used - self.reserved

    @property
    def total(self) -> int:
        """More than `limit` after an extension, or if the limit was lowered."""
        return self.used + (self.left or 0)

    def covers(self, wanted: int) -> bool:
        return self.left is None or wanted <= self.left


class Balance(Struct, frozen=True):
    """With `per_seconds` it is over that rolling window. If it is `shared`, all the agent's runs draw on it."""

    count: Allowance
    seconds: Allowance
    per_seconds: int | None
    shared: bool

    def covers(self, seconds: int) -> bool:
        return self.count.covers(1) and self.seconds.covers(seconds)


def balance(state: State, run: Run, now: datetime) -> Balance:
    budget = state.agent(run.agent).settings.dormancy
    since = now - timedelta(seconds=budget.per) if budget.per else None
    sleeps, extensions = (
        state.sleeps_charged(run, since, budget.is_shared),
        state.extensions(run, since, budget.is_shared),
    )
    seconds = _allowance(run, budget.max_total, sleeps, lambda s: s.seconds_charged, extensions, lambda e: e.seconds)
    return Balance(
        _allowance(run, budget.max_count, sleeps, lambda sleep: 1, extensions, lambda more: more.count),
        replace(seconds, reserved=sum(sleep.seconds_charged for sleep in sleeps if sleep.woken_at is None)),
        budget.per,
        budget.is_shared,
    )


def _allowance(
    run: Run,
    limit: int | None,
    sleeps: list[Sleep],
    cost: Callable[[Sleep], int],
    extensions: list[Extension],
    gift: Callable[[Extension], int],
) -> Allowance:
    """An extension belongs to its run: that run's later sleeps draw on it first, and no other run's can."""
    extra: dict[str, int] = defaultdict(int)
    from_budget = 0
    timeline: list[Sleep | Extension] = [*sleeps, *extensions]
    for item in sorted(timeline, key=lambda item: item.seq):
        if isinstance(item, Extension):
            extra[item.run] += gift(item)
        else:
            from_extra = min(extra[item.run], cost(item))
            extra[item.run] -= from_extra
            from_budget += cost(item) - from_extra
    left = None if limit is None else max(0, limit - from_budget) + extra[run.id]
    return Allowance(limit, sum(map(cost, sleeps)), left)
