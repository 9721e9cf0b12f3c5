"""Keeping each step that may have had an effect in the totals of the agents above it."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from approvals.domain import events, policy
from approvals.domain.context import SYSTEM, CommandContext
from approvals.domain.policy import Rule, Total, totals
from approvals.domain.policy.measures import EXACT
from approvals.domain.policy.totals import ZERO, Window
from approvals.domain.records import Agent, Attempt, Counted, Run, Step, Tally
from approvals.domain.state import State
from approvals.domain.steps import situations


class _Share(NamedTuple):
    """What a step adds to one bucket, and under which terms. None is an amount that cannot be read."""

    amount: Decimal | None
    total: Total | None


def count(ctx: CommandContext, run: Run, step: Step) -> None:
    """Call it straight after the step's grant, with the step as it was before."""
    _add(ctx, step, _shares_above(ctx.state, run, ctx.step(run, step.key)))


def recount(ctx: CommandContext, run: Run, step: Step) -> None:
    """Call it after a report or a settlement, with the step as it was before."""
    after = ctx.step(run, step.key)
    if len(after.counted_attempts) == len(step.counted_attempts):
        return
    owed = dict.fromkeys(after.counted, _Share(ZERO, None)) | _shares_above(ctx.state, run, after)
    _add(ctx, after, {bucket: share for bucket, share in owed.items() if share.amount != after.amount_in(bucket)})


def catch_up(ctx: CommandContext, agent: Agent) -> None:
    """A new total starts with the steps that its window already holds."""
    new = [r for r in agent.settings.policy.rules if r.total and agent.measures[r.measure] == agent.policy_version]
    if not new:
        return
    since = ctx.now - timedelta(seconds=max(rule.total.per for rule in new if rule.total))
    windows: dict[str, Window] = {}
    for step in ctx.state.granted_under(agent.name, since):
        added = []
        for bucket, share in _shares(ctx.state, agent, new, step).items():
            assert share.total is not None
            at = step.granted_at or ctx.now
            if share.total.leaves_at(at) <= ctx.now or (
                bucket in step.counted and share.amount == step.amount_in(bucket)
            ):
                continue
            if bucket not in windows:  # a shared one may hold other agents' steps already
                windows[bucket] = totals.window_of(ctx.state, bucket, ctx.now) if share.total.shared else Window()
            tally, counted = _tally(step, bucket, share, at, windows[bucket])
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
        if latest and (leaves := rule.total.leaves_at(latest)) > ctx.now:
            until[rule.measure] = leaves
    if until:
        ctx.append(agent.stream, events.TotalsIncomplete(until), SYSTEM)


def _shares_above(state: State, run: Run, step: Step) -> dict[str, _Share]:
    each = (_shares(state, a, a.settings.policy.rules, step) for a in state.agents_above(run) if a.measures)
    return {bucket: share for shares in each for bucket, share in shares.items()}


def _shares(state: State, agent: Agent, rules: Sequence[Rule], step: Step) -> dict[str, _Share]:
    """By bucket. Where the receiver honours the idempotency key, all attempts are one effect."""
    found: dict[str, _Share] = {}
    for attempt in step.counted_attempts:
        call = situations.of(state, step, _granted_args(state, step, attempt), attempt.granted_at)
        own: dict[str, _Share] = {}  # several rules may add to one shared total, and the call is still one
        for (_, group), (rule, amount) in policy.shares(agent.settings.policy, rules, call).items():
            _merge(own, totals.bucket_of(agent, rule, group), _Share(amount, rule.total), is_one_effect=True)
        for bucket, share in own.items():
            _merge(found, bucket, share, is_one_effect=step.proposal.retry_safe)
    return found


def _merge(shares: dict[str, _Share], bucket: str, share: _Share, *, is_one_effect: bool) -> None:
    so_far = shares[bucket].amount if bucket in shares else ZERO
    if share.amount is None or so_far is None:
        shares[bucket] = _Share(None, share.total)
    else:
        both = max(so_far, share.amount) if is_one_effect else EXACT.add(so_far, share.amount)
        shares[bucket] = _Share(both, share.total)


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
    until = share.total.leaves_at(at) if share.total else at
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
