"""How much of a total is spent, and warning its agent's owner before all of it is."""

from datetime import datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from approvals.domain import policy
from approvals.domain.approvals import authority, escalations
from approvals.domain.context import CommandContext
from approvals.domain.policy import Rule, totals
from approvals.domain.queries import where
from approvals.domain.records import Agent, Escalation, Run, Step
from approvals.domain.state import State
from approvals.domain.steps import situations

WARN_AT = Decimal("0.8")


class Meter(NamedTuple):
    """`group` is the person, the value of the total's `by`, or both."""

    group: str
    spent: Decimal
    over: Decimal

    @property
    def is_nearly_spent(self) -> bool:
        return self.spent >= self.over * WARN_AT


def read(state: State, agent: Agent, rule: Rule, group: str, now: datetime) -> Meter:
    assert rule.total is not None
    return Meter(group, totals.window_of(state, totals.bucket_of(agent, rule, group), now).total, rule.total.over)


def groups_of(state: State, agent: Agent, rules: list[Rule], step: Step) -> list[tuple[Rule, str]]:
    """The totals that a granted step is in."""
    call = situations.of(state, step, step.args, step.granted_at or step.proposed_at)
    groups = policy.shares(agent.settings.policy, rules, call)
    return [(rule, group) for rule in rules for measure, group in groups if measure == rule.measure]


def warn(ctx: CommandContext, run: Run, step: Step) -> None:
    """Call it with a step that has just been counted. A total with a `by` limits one thing, and is no budget."""
    for agent in ctx.state.agents_above(run) if step.counted else ():
        budgets = [r for r in agent.settings.policy.rules if r.total and r.total.by is None and not r.observe]
        for rule, group in groups_of(ctx.state, agent, budgets, step) if budgets and not agent.is_observed else ():
            total, bucket = rule.total, totals.bucket_of(agent, rule, group)
            assert total is not None
            counted, subject = step.counted.get(bucket), policy.digest(bucket, total.over)
            if not (
                counted and counted.reached - counted.amount < total.over * WARN_AT <= counted.reached <= total.over
            ):
                continue
            # A rolling total may cross the mark again and again.
            since = ctx.now - timedelta(seconds=total.per)
            told = ctx.state.select(where(Escalation, kind="total_nearly_spent", subject=subject, raised_at__gt=since))
            if all(total.leaves_at(earlier.raised_at) <= ctx.now for earlier in told):
                whose = f" for {group.strip()}" if group.strip() else ""
                spent = f"{counted.reached:f} of {total.over:f}{whose}"
                message = f'The total of the rule "{rule.name}" of {agent.name} has reached {spent}.'
                owner = authority.active(ctx.state, [agent.owner])
                escalations.escalate(ctx, run, "total_nearly_spent", subject, message, owner)
