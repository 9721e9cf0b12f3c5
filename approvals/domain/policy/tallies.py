"""Keeping each step that may have had an effect in the totals of the agents above it."""

from collections import defaultdict
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from approvals.domain import events, policy
from approvals.domain.context import SYSTEM, CommandContext
from approvals.domain.policy import Policy, Rule, totals
from approvals.domain.policy.rules import EXACT
from approvals.domain.policy.totals import ZERO, Window
from approvals.domain.records import Agent, Attempt, Counted, Run, Step, Tally
from approvals.domain.state import State


class _Share(NamedTuple):
    """What a step adds to one bucket, and for how many seconds. None is an amount that cannot be read."""

    amount: Decimal | None
    per: int


def count(ctx: CommandContext, run: Run, step: Step) -> None:
    """Call it straight after the step's grant, with the step as it was before."""
    _add(ctx, step, _shares_above(ctx.state, run, ctx.step(run, step.key)))


def recount(ctx: CommandContext, run: Run, step: Step) -> None:
    """Call it after a report or a settlement, with the step as it was before."""
    after = ctx.step(run, step.key)
    if len(after.possible_effects) == len(step.possible_effects):
        return
    owed = dict.fromkeys(after.counted, _Share(ZERO, 0)) | _shares_above(ctx.state, run, after)
    _add(ctx, after, {bucket: share for bucket, share in owed.items() if share.amount != after.amount_in(bucket)})


def catch_up(ctx: CommandContext, agent: Agent) -> None:
    """A new total starts with the steps that its window already holds."""
    new = [r for r in agent.settings.policy.rules if r.total and agent.measures[r.measure] == agent.policy_version]
    if not new:
        return
    since = ctx.now - timedelta(seconds=max(rule.total.per for rule in new if rule.total))
    windows: dict[str, Window] = defaultdict(Window)
    for step in ctx.state.granted_under(agent.name, since):
        added = []
        for bucket, share in _shares(ctx.state, agent, Policy(rules=tuple(new)), step).items():
            tally, counted = _tally(step, bucket, share, step.granted_at or ctx.now, windows[bucket])
            if tally.until > ctx.now:
                windows[bucket] = Window(counted.reached, tally)
                added.append((tally, counted))
        _record(ctx, step, added)
    _note_erased(ctx, agent, new, since)


def _note_erased(ctx: CommandContext, agent: Agent, new: list[Rule], since: datetime) -> None:
    """Their arguments are gone, so nobody can say what they would have added."""
    erased, until = ctx.state.erased_under(agent.name, since), {}
    for rule in new:
        assert rule.total is not None
        latest = max(filter(None, (erasure.last_grant_of(rule.patterns) for erasure in erased)), default=None)
        if latest and (leaves := latest + timedelta(seconds=rule.total.per)) > ctx.now:
            until[rule.measure] = leaves
    if until:
        ctx.append(agent.stream, events.TotalsIncomplete(until), SYSTEM)


def _shares_above(state: State, run: Run, step: Step) -> dict[str, _Share]:
    each = (_shares(state, agent, agent.settings.policy, step) for agent in state.agents_above(run) if agent.measures)
    return {bucket: share for shares in each for bucket, share in shares.items()}


def _shares(state: State, agent: Agent, rules: Policy, step: Step) -> dict[str, _Share]:
    """By bucket. Where the receiver honours the idempotency key, all attempts are one effect."""
    found: dict[str, _Share] = {}
    for attempt in step.possible_effects:
        shares = policy.shares(rules, step.tool or "", _granted_args(state, step, attempt))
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


def _granted_args(state: State, step: Step, attempt: Attempt) -> Any:
    if attempt.steered_at:
        return state.approval(attempt.steered_at).args
    if not (step.approval and step.attempts[0].steered_at):
        return step.args
    # A late report may have given the step back the arguments of an earlier attempt.
    latest = state.approval_of(step)
    return latest.decision.args if latest.decision and latest.decision.args is not None else latest.args


def _add(ctx: CommandContext, step: Step, shares: dict[str, _Share]) -> None:
    windows = {bucket: totals.window_of(ctx.state, bucket, ctx.now) for bucket in shares}
    _record(ctx, step, [_tally(step, bucket, share, ctx.now, windows[bucket]) for bucket, share in shares.items()])


def _record(ctx: CommandContext, step: Step, added: list[tuple[Tally, Counted]]) -> None:
    if added:
        tallies, counted = tuple(tally for tally, _ in added), {tally.bucket: counted for tally, counted in added}
        ctx.record(ctx.state.run(step.run), events.StepCounted(step.key, tallies, counted), SYSTEM)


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
