"""Adding each granted step, once, to the totals of the agents above it."""

from collections import defaultdict
from datetime import datetime, timedelta
from decimal import Decimal

from approvals.contract import events, policy
from approvals.contract.policy import Policy, Rule, totals
from approvals.contract.policy.totals import EXACT, ZERO, Window
from approvals.contract.state import Agent, Counted, Run, Step, Tally
from approvals.contract.turn import SYSTEM, Turn


def count(turn: Turn, run: Run, step: Step) -> None:
    """At the step's grant."""
    added = []
    for agent in turn.world.agents_above(run):
        shares = policy.shares(agent.settings.policy, step.tool or "", step.args)
        for (measure, group), (rule, amount) in shares.items():
            bucket = totals.bucket_of(agent, measure, group)
            added.append(_tally(step, bucket, rule, amount, turn.now, totals.window_of(turn.world, bucket, turn.now)))
    _record(turn, step, added)


def catch_up(turn: Turn, agent: Agent) -> None:
    """A new total starts with the steps that its window already holds."""
    new = [r for r in agent.settings.policy.rules if r.total and agent.measures[r.measure] == agent.policy_version]
    if not new:
        return
    longest = timedelta(seconds=max(rule.total.per for rule in new if rule.total))
    windows: dict[str, Window] = defaultdict(Window)
    for step in turn.world.granted_under(agent.name, turn.now - longest):
        added = []
        shares = policy.shares(Policy(rules=tuple(new)), step.tool or "", step.args)
        for (measure, group), (rule, amount) in shares.items():
            bucket = totals.bucket_of(agent, measure, group)
            tally, counted = _tally(step, bucket, rule, amount, step.granted_at or turn.now, windows[bucket])
            if tally.until > turn.now:
                windows[bucket] = Window(counted.reached, tally)
                added.append((tally, counted))
        _record(turn, step, added)


def _record(turn: Turn, step: Step, added: list[tuple[Tally, Counted]]) -> None:
    if added:
        tallies, counted = tuple(tally for tally, _ in added), {tally.bucket: counted for tally, counted in added}
        turn.record(turn.world.run(step.run), events.StepCounted(step.key, tallies, counted), SYSTEM)


def _tally(
    step: Step, bucket: str, rule: Rule, amount: Decimal | None, at: datetime, window: Window
) -> tuple[Tally, Counted]:
    """What the step, granted `at`, adds to the bucket. It supersedes the tally of an earlier grant."""
    assert rule.total is not None
    last, before = window.last, step.counted.get(bucket)
    before = before if before and before.until > at else None
    until = at + timedelta(seconds=rule.total.per)
    until = max(until, last.until) if last else until  # the order must hold though machines' clocks differ
    position = last.position + 1 if last else 0
    new = Tally(
        id=f"{bucket}.{position}",
        run=step.run,
        bucket=bucket,
        position=position,
        until=until,
        amount=amount or ZERO,
        running=EXACT.add(last.running if last else ZERO, amount or ZERO),
        unreadable_until=until if amount is None else last.unreadable_until if last else None,
    )
    reached = before.reached if before and step.state == "unknown" else window.total_with(new.amount, before)
    return new, Counted(tally=new.id, amount=new.amount, reached=reached, until=until)
