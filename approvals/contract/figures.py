"""What a waiting request's totals come to now, which may be more than when it was made."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

from approvals.contract import policy
from approvals.contract.policy import Match, Rule, totals
from approvals.contract.policy.conditions import Unreadable
from approvals.contract.policy.rules import EXACT
from approvals.contract.policy.totals import ZERO
from approvals.contract.state import Agent, Step
from approvals.contract.world import World


class Figure(NamedTuple):
    """`total` has this call, the steps granted in the window, and those `approved` and not yet run."""

    total: Decimal
    approved: Decimal


def present(world: World, step: Step, args: Any, matches: Iterable[Match], now: datetime) -> dict[str, Figure]:
    """By `Match.id`. A rule that has since lost its total, or cannot be evaluated, has none."""
    found = {}
    for match in (match for match in matches if match.reached is not None):
        agent = world.agent(match.agent)
        for rule in (rule for rule in agent.settings.policy.rules if rule.name == match.name and rule.total):
            with suppress(Unreadable):
                found[match.id] = _figure(world, agent, rule, step, args, now)
    return found


def _figure(world: World, agent: Agent, rule: Rule, step: Step, args: Any, now: datetime) -> Figure:
    assert rule.total is not None
    group = rule.total.group_of(step.tool or "", args)
    bucket, approved = totals.bucket_of(agent, rule.measure, group), ZERO
    for other in world.cleared_steps(agent.name):
        is_open = other.clearance is not None and now < other.clearance.expires_at
        if is_open and other.identity != step.identity and not other.amount_in(bucket):
            share = policy.shares(policy.Policy(rules=(rule,)), other.tool or "", other.args).get((rule.measure, group))
            approved = EXACT.add(approved, (share[1] if share else None) or ZERO)
    reached = rule.reached(totals.reckoner(world, agent, step, now), step.tool or "", args)
    return Figure(EXACT.add(reached, approved), approved)
