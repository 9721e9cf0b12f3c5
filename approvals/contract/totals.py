"""`total` rules: what a window holds so far, and adding each granted step to it once."""

from datetime import datetime, timedelta
from decimal import MAX_PREC, Context, Decimal

from approvals.contract import policy
from approvals.contract.conditions import Unreadable
from approvals.contract.policy import Rule
from approvals.contract.state import Agent, Counted, Step, Tally
from approvals.contract.world import World

EXACT = Context(prec=MAX_PREC)
UNREADABLE_EARLIER = "the amount of an earlier step in the window could not be read"
_ZERO = Decimal(0)


def reckoner(world: World, agent: Agent, step: Step | None, now: datetime) -> policy.Reckon:
    def reckon(rule: Rule, group: str, amount: Decimal) -> Decimal:
        bucket = bucket_of(agent, rule.measure, group)
        counted = step.counted.get(bucket) if step else None
        # A step that may be having its effect was judged already, and those after it were judged with it.
        if step and counted and step.state in ("in_flight", "unknown"):
            return counted.reached
        first, last = world.window_ends(bucket, now)
        if last and last.unreadable_until and last.unreadable_until > now:
            raise Unreadable(UNREADABLE_EARLIER)
        return EXACT.add(_between(first, last), _uncounted(counted, amount, now))

    return reckon


def bucket_of(agent: Agent, measure: str, group: str) -> str:
    # A measure that was dropped and added again has a gap, so it starts afresh.
    return policy.digest(agent.name, measure, agent.measures.get(measure), group)


def tally(
    step: Step, bucket: str, rule: Rule, amount: Decimal | None, at: datetime, ends: tuple[Tally | None, Tally | None]
) -> tuple[Tally, Counted] | None:
    """What the step, granted `at`, adds to a bucket whose window has these ends."""
    assert rule.total is not None
    (first, last), before = ends, step.counted.get(bucket)
    added = _uncounted(before, amount or _ZERO, at)
    if before and before.until > at and not added and amount is not None:
        return None
    until = at + timedelta(seconds=rule.total.per)
    until = max(until, last.until) if last else until  # the order must hold though machines' clocks differ
    position = last.position + 1 if last else 0
    new = Tally(
        id=f"{bucket}.{position}",
        run=step.run,
        bucket=bucket,
        position=position,
        until=until,
        amount=added,
        running=EXACT.add(last.running if last else _ZERO, added),
        unreadable_until=until if amount is None else last.unreadable_until if last else None,
    )
    # After a top-up the first part leaves the window sooner, and from then on the step counts afresh.
    counts_until = before.until if before and before.until > at else until
    return new, Counted(amount=amount or _ZERO, reached=_between(first or new, new), until=counts_until)


def _between(first: Tally | None, last: Tally | None) -> Decimal:
    return EXACT.add(EXACT.subtract(last.running, first.running), first.amount) if first and last else _ZERO


def _uncounted(counted: Counted | None, amount: Decimal, now: datetime) -> Decimal:
    """A step that is tried again adds only what a steer has put on top."""
    return max(EXACT.subtract(amount, counted.amount), _ZERO) if counted and counted.until > now else amount
