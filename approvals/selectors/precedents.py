"""How an agent's earlier requests were decided. Only the portal's latest decisions are looked through."""

from collections import Counter
from typing import Any

from django.db.models import QuerySet

from approvals import access, models
from approvals.access import Caller
from approvals.domain.policy import DEFAULT_RULE
from approvals.domain.records import Agent, Approval
from approvals.domain.state import State
from approvals.selectors.abridged import abridged

ROUTINE = 50
_LIKE, _OF_AN_AGENT, _OF_THE_PORTAL = 5, 500, 5000


def like(state: State, caller: Caller, approval: Approval) -> list[Approval]:
    """The latest for the same tool, of those that the caller may see."""
    decided = _decided(access.visible_approvals(state, caller), state.run(approval.run).agent)
    return abridged(decided.filter(tool=approval.tool).exclude(token=approval.token)[:_LIKE])


def routine_rules(agent: Agent) -> list[str]:
    """Its rules whose last `ROUTINE` requests were all approved as they were asked."""
    running, broken = Counter[str](), set[str]()
    for status, rules in _decided(models.Approval.objects.all(), agent.name).values_list("status", "rules")[
        :_OF_AN_AGENT
    ]:
        names = {rule.name for rule in rules if rule.agent == agent.name and not rule.error}
        if status == "approved":
            running.update(names - broken)
        else:
            broken |= names
    asking = [rule.name for rule in agent.settings.policy.all_rules if rule.then == "ask"]
    return [name for name in (*asking, DEFAULT_RULE) if running[name] >= ROUTINE]


def _decided(rows: QuerySet[models.Approval], agent: str) -> QuerySet[Any]:
    closed = models.Approval.objects.exclude(closed_at=None).order_by("-closed_at").values_list("closed_at", flat=True)
    oldest = closed[_OF_THE_PORTAL:].first()
    recent = rows.filter(closed_at__gte=oldest) if oldest else rows.exclude(closed_at=None)
    return recent.filter(run__agent=agent).exclude(decided_by=None).order_by("-closed_at")
