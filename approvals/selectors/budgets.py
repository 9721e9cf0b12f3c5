"""An agent's totals as meters."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.utils import timezone

from approvals import access, models
from approvals.access import Caller
from approvals.domain.policy import Rule, meters
from approvals.domain.policy.meters import Meter
from approvals.domain.records import Agent
from approvals.domain.state import State
from approvals.models.store import as_records, under

_LATEST_STEPS, _MOST_METERS = 200, 50


class Budget(NamedTuple):
    agent: str
    rule: Rule
    meters: list[Meter]
    renews_at: datetime | None


def of(state: State, caller: Caller, agent: Agent) -> list[Budget]:
    """The fullest first. A bucket is a digest, so the values of a `by` are found from the latest steps."""
    now, rules = timezone.now(), [rule for rule in agent.settings.policy.rules if rule.total]
    seen = _latest_groups(state, caller, agent, [rule for rule in rules if rule.total and rule.total.by], now)
    people = models.Token.objects.filter(agent=agent.name).values_list("acts_for", flat=True).distinct()
    found = []
    for rule in rules:
        assert rule.total is not None
        if rule.total.by or not rule.total.each_person:
            groups = {group for its_rule, group in seen if its_rule is rule} if rule.total.by else {""}
        else:
            groups = {f"{person or ''} " for person in people}
        read = (meters.read(state, agent, rule, group, now) for group in groups)
        shown = sorted((one for one in read if one.spent or not one.group), key=lambda one: (-one.spent, one.group))
        found.append(
            Budget(agent.name, rule, shown[:_MOST_METERS], rule.total.leaves_at(now) if rule.total.calendar else None)
        )
    return found


def _latest_groups(
    state: State, caller: Caller, agent: Agent, rules: list[Rule], now: datetime
) -> list[tuple[Rule, str]]:
    if not rules:
        return []
    since = now - timedelta(seconds=max(rule.total.per for rule in rules if rule.total))
    steps = access.of_visible_runs(state, caller, models.Step).filter(under(agent.name, "run"), granted_at__gt=since)
    latest = as_records(steps.exclude(counted={}).order_by("-granted_at")[:_LATEST_STEPS])
    return [found for step in latest for found in meters.groups_of(state, agent, rules, step)]
