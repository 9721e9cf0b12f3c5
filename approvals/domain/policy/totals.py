"""`total` rules: what the window of each holds so far."""

from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from approvals.domain import policy
from approvals.domain.policy import Rule
from approvals.domain.policy.conditions import Incomplete, Unreadable
from approvals.domain.policy.measures import EXACT
from approvals.domain.records import Agent, Counted, Step, Tally
from approvals.domain.state import State

UNREADABLE_EARLIER = "the amount of an earlier step in the window could not be read"
ERASED_EARLIER = "steps in its window were erased before it took its present terms, so it may be higher"
ZERO = Decimal(0)


class Window(NamedTuple):
    """A bucket's total now, and its last tally, which may have left the window."""

    total: Decimal = ZERO
    last: Tally | None = None

    def total_with(self, amount: Decimal, in_place_of: Counted | None) -> Decimal:
        return EXACT.subtract(EXACT.add(self.total, amount), in_place_of.amount if in_place_of else ZERO)


def window_of(state: State, bucket: str, now: datetime) -> Window:
    first, last = state.window_ends(bucket, now)
    if first is None or last is None:
        return Window(last=last)
    total = EXACT.add(EXACT.subtract(last.running, first.running), first.amount)
    for superseded in state.superseded_tallies(bucket, now):
        total = EXACT.subtract(total, superseded.amount)
    return Window(total, last)


def reckoner(state: State, agent: Agent, step: Step | None, now: datetime) -> policy.Reckon:
    def reckon(rule: Rule, group: str, amount: Decimal) -> Decimal:
        bucket = bucket_of(agent, rule, group)
        counted = step.counted.get(bucket) if step else None
        counted = counted if counted and counted.until > now else None
        # A step that may be having its effect was judged already, and those after it were judged with it.
        if step and counted and step.state in ("in_flight", "unknown"):
            return counted.reached
        window = window_of(state, bucket, now)
        if window.last and window.last.unreadable_until and window.last.unreadable_until > now:
            raise Unreadable(UNREADABLE_EARLIER)
        total = window.total_with(amount, counted)
        if rule.total and total <= rule.total.over and now < agent.incomplete_until.get(rule.measure, now):
            raise Incomplete(ERASED_EARLIER)
        return total

    return reckon


def bucket_of(agent: Agent, rule: Rule, group: str) -> str:
    if rule.total and rule.total.shared:
        return policy.digest("shared", rule.total.shared, rule.total.scope, group)
    # A measure that was dropped and added again has a gap, so it starts afresh.
    return policy.digest(agent.name, rule.measure, agent.measures.get(rule.measure), group)
