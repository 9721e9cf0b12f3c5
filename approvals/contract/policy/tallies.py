"""Keeping each step that may have had an effect in the totals of the agents above it."""

from collections import defaultdict
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from approvals.contract import events, policy
from approvals.contract.policy import Policy, Rule, totals
from approvals.contract.policy.rules import EXACT
from approvals.contract.policy.totals import ZERO, Window
from approvals.contract.state import Agent, Attempt, Counted, Run, Step, Tally
from approvals.contract.turn import SYSTEM, Turn
from approvals.contract.world import World


class _Share(NamedTuple):
    """What a step adds to one bucket, and for how many seconds. None is an amount that cannot be read."""

    amount: Decimal | None
    per: int


def count(turn: Turn, run: Run, step: Step) -> None:
    """Call it straight after the step's grant, with the step as it was before."""
    _add(turn, step, _shares_above(turn.world, run, turn.step(run, step.key)))


def recount(turn: Turn, run: Run, step: Step) -> None:
    """Call it after a report or a settlement, with the step as it was before."""
    after = turn.step(run, step.key)
    if len(after.possible_effects) == len(step.possible_effects):
        return
    owed = dict.fromkeys(after.counted, _Share(ZERO, 0)) | _shares_above(turn.world, run, after)
    _add(turn, after, {bucket: share for bucket, share in owed.items() if share.amount != after.amount_in(bucket)})


def catch_up(turn: Turn, agent: Agent) -> None:
    """A new total starts with the steps that its window already holds."""
    new = [r for r in agent.settings.policy.rules if r.total and agent.measures[r.measure] == agent.policy_version]
    if not new:
        return
    since = turn.now - timedelta(seconds=max(rule.total.per for rule in new if rule.total))
    windows: dict[str, Window] = defaultdict(Window)
    for step in turn.world.granted_under(agent.name, since):
        added = []
        for bucket, share in _shares(turn.world, agent, Policy(rules=tuple(new)), step).items():
            tally, counted = _tally(step, bucket, share, step.granted_at or turn.now, windows[bucket])
            if tally.until > turn.now:
                windows[bucket] = Window(counted.reached, tally)
                added.append((tally, counted))
        _record(turn, step, added)
    _note_erased(turn, agent, new, since)


def _note_erased(turn: Turn, agent: Agent, new: list[Rule], since: datetime) -> None:
    """Their arguments are gone, so nobody can say what they would have added."""
    erased, until = turn.world.erased_under(agent.name, since), {}
    for rule in new:
        assert rule.total is not None
        latest = max(filter(None, (erasure.last_grant_of(rule.patterns) for erasure in erased)), default=None)
        if latest and (leaves := latest + timedelta(seconds=rule.total.per)) > turn.now:
            until[rule.measure] = leaves
    if until:
        turn.append(agent.stream, events.TotalsIncomplete(until), SYSTEM)


def _shares_above(world: World, run: Run, step: Step) -> dict[str, _Share]:
    each = (_shares(world, agent, agent.settings.policy, step) for agent in world.agents_above(run) if agent.measures)
    return {bucket: share for shares in each for bucket, share in shares.items()}


def _shares(world: World, agent: Agent, rules: Policy, step: Step) -> dict[str, _Share]:
    """By bucket. Where the receiver honours the idempotency key, all attempts are one effect."""
    found: dict[str, _Share] = {}
    for attempt in step.possible_effects:
        shares = policy.shares(rules, step.tool or "", _granted_args(world, step, attempt))
        for (measure, group), (rule, amount) in shares.items():
            assert rule.total is not None
            bucket = totals.bucket_of(agent, measure, group)
            so_far = found[bucket].amount if bucket in found else ZERO
            if amount is None or so_far is None:
                found[bucket] = _Share(None, rule.total.per)
            else:
                both = max(so_far, amount) if step.proposal.retry_safe else EXACT.add(so_far, amount)
                found[bucket] = _Share(both, rule.total.per)
    return found


def _granted_args(world: World, step: Step, attempt: Attempt) -> Any:
    if attempt.steered_at:
        return world.approval(attempt.steered_at).args
    if not (step.approval and step.attempts[0].steered_at):
        return step.args
    # A late report may have given the step back the arguments of an earlier attempt.
    latest = world.approval_of(step)
    return latest.decision.args if latest.decision and latest.decision.args is not None else latest.args


def _add(turn: Turn, step: Step, shares: dict[str, _Share]) -> None:
    windows = {bucket: totals.window_of(turn.world, bucket, turn.now) for bucket in shares}
    _record(turn, step, [_tally(step, bucket, share, turn.now, windows[bucket]) for bucket, share in shares.items()])


def _record(turn: Turn, step: Step, added: list[tuple[Tally, Counted]]) -> None:
    if added:
        tallies, counted = tuple(tally for tally, _ in added), {tally.bucket: counted for tally, counted in added}
        turn.record(turn.world.run(step.run), events.StepCounted(step.key, tallies, counted), SYSTEM)


def _tally(step: Step, bucket: str, share: _Share, at: datetime, window: Window) -> tuple[Tally, Counted]:
    """What the step adds to the bucket from `at` on. It supersedes the step's earlier tally."""
    amount, last, before = share.amount, window.last, step.counted.get(bucket)
    before = before if before and before.until > at else None
    until = at + timedelta(seconds=share.per)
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
    reached = (
        before.reached
        if before and step.state == "unknown" and before.amount == amount
        else window.total_with(new.amount, before)
    )
    return new, Counted(tally=new.id, amount=new.amount, reached=reached, until=until)
