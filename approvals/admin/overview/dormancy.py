"""How much of their dormancy budgets the open runs have used."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Count, OuterRef, Q, Subquery

from approvals import models
from approvals.domain.dormancy import budgets
from approvals.domain.dormancy.records import LARGE_IN_A_SLEEP
from approvals.domain.records import Run
from approvals.domain.state import State
from approvals.models.store import as_partial_records, as_records
from approvals.selectors.abridged import abridged
from approvals.selectors.visible_history import VisibleHistory

MOST_READ = 12
_SHOWN = 6


class Use(NamedTuple):
    """With `balance.shared` it is the agent's budget, and `run` is only one of those that share it."""

    run: Run
    balance: budgets.Balance

    @property
    def sleeps(self) -> int | None:
        return _percent(self.balance.count)

    @property
    def time(self) -> int | None:
        return _percent(self.balance.seconds)

    @property
    def fullest(self) -> int:
        return max(self.sleeps or 0, self.time or 0)


class Uses(NamedTuple):
    fullest: list[Use]
    cut: bool


def uses(history: VisibleHistory, now: datetime) -> Uses:
    asked = models.Sleep.objects.filter(run=OuterRef("pk")).values("run").annotate(n=Count("*")).values("n")
    sleepers = history.active_runs().filter(safety_contact__isnull=False, ending=None).alias(asked=Subquery(asked))
    ids = list(sleepers.order_by("-asked", "id").values_list("id", flat=True)[: MOST_READ + 1])
    runs = abridged(models.Run.objects.filter(id__in=ids[:MOST_READ]).order_by("id"))
    state = _state_of(runs, now)
    by_budget = {run.agent if state.agent(run.agent).settings.dormancy.is_shared else run.id: run for run in runs}
    found = [Use(run, budgets.balance(state, run, now)) for run in by_budget.values()]
    return Uses(sorted(found, key=lambda use: -use.fullest)[:_SHOWN], cut=len(ids) > MOST_READ or len(found) > _SHOWN)


def _state_of(runs: list[Run], now: datetime) -> State:
    """All that `budgets.balance` reads, for all of them at once."""
    agents = as_records(models.Agent.objects.filter(name__in={run.agent for run in runs}))
    sleeps = extensions = Q(run__in=[run.id for run in runs])
    for agent in agents:
        if (per := agent.settings.dormancy.per) and agent.settings.dormancy.is_shared:
            since = now - timedelta(seconds=per)
            sleeps |= Q(agent=agent.name, entered_at__gt=since) | Q(agent=agent.name, state="dormant")
            extensions |= Q(agent=agent.name, extended_at__gt=since)
    state = State()
    for record in (
        *agents,
        *as_partial_records(models.Sleep.objects.filter(sleeps), LARGE_IN_A_SLEEP),
        *as_records(models.Extension.objects.filter(extensions)),
    ):
        state.put(record)
    return state


def _percent(allowance: budgets.Allowance) -> int | None:
    """None where there is no limit. An extension counts as part of the budget."""
    if allowance.left is None:
        return None
    return 100 * allowance.used // (allowance.used + allowance.left) if allowance.left else 100
