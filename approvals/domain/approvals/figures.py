"""What a waiting request's totals come to now, which may be more than when it was made."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

from approvals.domain import policy
from approvals.domain.policy import Match, Rule, Situation, judging, totals
from approvals.domain.policy.conditions import Unreadable
from approvals.domain.policy.measures import EXACT
from approvals.domain.policy.totals import ZERO
from approvals.domain.records import Agent, Approval, Step
from approvals.domain.state import State
from approvals.domain.steps import situations


class Figure(NamedTuple):
    """`total` has this call, the steps granted in the window, and those `approved` and not yet run."""

    total: Decimal
    approved: Decimal
    bucket: str
    own: Decimal  # what this call adds


def present(state: State, step: Step, args: Any, matches: Iterable[Match], now: datetime) -> dict[str, Figure]:
    """By `Match.id`. A rule that has since lost its total, or cannot be evaluated, has none."""
    found = {}
    for match in (match for match in matches if match.reached is not None):
        agent = state.agent(match.agent)
        for rule in (rule for rule in agent.settings.policy.rules if rule.name == match.name and rule.total):
            with suppress(Unreadable):
                found[match.id] = _figure(state, agent, rule, step, args, now)
    return found


def together(state: State, approvals: Iterable[Approval], now: datetime) -> dict[str, dict[str, Decimal]]:
    """By token and `Match.id`: what each one's totals come to if all of them are approved."""
    alone = {a.token: present(state, state.step_of(a), a.args, a.rules, now) for a in approvals}
    added: dict[str, Decimal] = defaultdict(Decimal)
    for figures in alone.values():
        for bucket, own in {figure.bucket: max(figure.own, ZERO) for figure in figures.values()}.items():
            added[bucket] = EXACT.add(added[bucket], own)
    return {
        token: {rule: EXACT.add(f.total, EXACT.subtract(added[f.bucket], max(f.own, ZERO))) for rule, f in its.items()}
        for token, its in alone.items()
    }


def _figure(state: State, agent: Agent, rule: Rule, step: Step, args: Any, now: datetime) -> Figure:
    assert rule.total is not None
    call = situations.of(state, step, args, now)
    group = rule.total.group_of(call)
    bucket, approved = totals.bucket_of(agent, rule, group), ZERO
    for other in state.cleared_steps(agent.name):
        is_open = other.clearance is not None and now < other.clearance.expires_at
        if is_open and other.identity != step.identity and not other.amount_in(bucket):
            approved = EXACT.add(approved, _share(agent, rule, group, situations.of(state, other, other.args, now)))
    reached = judging.reached(agent.settings.policy, rule, call, totals.reckoner(state, agent, step, now))
    return Figure(EXACT.add(reached, approved), approved, bucket, _share(agent, rule, group, call))


def _share(agent: Agent, rule: Rule, group: str, call: Situation) -> Decimal:
    share = policy.shares(agent.settings.policy, [rule], call).get((rule.measure, group))
    return (share[1] if share else None) or ZERO
