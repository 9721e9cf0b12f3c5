"""The last check before an effect: permissions, policy and people's votes, as they stand at that moment."""

from datetime import datetime
from typing import Literal, NamedTuple

from approvals.domain import events
from approvals.domain.approvals import authority, decisions, grants
from approvals.domain.approvals.authority import Assessment
from approvals.domain.context import SYSTEM, CommandContext
from approvals.domain.control import interruptions
from approvals.domain.policy import Match, meters, tallies
from approvals.domain.records import Clearance, Denial, Grant, Run, Step
from approvals.domain.state import State
from approvals.domain.steps import verdicts
from approvals.domain.steps.verdicts import Verdict

DEFAULT_LEASE_SECONDS = 300


class _Grounds(NamedTuple):
    """What lets a step go besides policy: people's approval, and the standing grants that complete its quorums."""

    approval: str | None
    standing: list[Grant]


class Obstacle(NamedTuple):
    kind: Literal["ended", "denied", "asks"]
    denial: str | None = None


def judge(ctx: CommandContext, run: Run, step: Step, attempt: str, lease_seconds: int | None) -> Verdict:
    """If the step is in flight, `attempt` is its live one, asking again because the answer was lost."""
    assessment = authority.assess(ctx.state, run, step, step.args, ctx.now)
    grounds = _grounds(ctx, run, step, assessment)
    # While an attempt may be having its effect, nothing may suggest that the step did not run.
    if step.state == "in_flight":
        if grounds and all(grant.id in step.grants for grant in grounds.standing):
            return verdicts.go(step)
        return verdicts.busy("The grant no longer stands. Report this attempt as not_run.")
    if grounds:
        return _grant(ctx, run, step, attempt, lease_seconds, assessment, grounds)
    if step.state == "unknown":
        return Verdict("unknown")
    if assessment.denial:
        return _deny(ctx, run, step, attempt, assessment)
    if step.stage != "waiting":
        decisions.request_approval(ctx, run, step, _rules_to_ask(run, step, assessment), assessment)
    step = ctx.step(run, step.key)
    return verdicts.wait(step, ctx.state.approval_of(step))


def obstacle(state: State, step: Step, now: datetime) -> Obstacle | None:
    """What would keep a step that is `ready` from going, if its agent asked now. A pause only delays it."""
    run = state.run(step.run)
    if run.ending and step.key not in run.undo_queue and not interruptions.awaits(run, step.tool):
        return Obstacle("ended")
    assessment = authority.assess(state, run, step, step.args, now)
    if assessment.denial:
        return Obstacle("denied", assessment.denial)
    return None if _grounds(CommandContext(state, SYSTEM, now), run, step, assessment) else Obstacle("asks")


def _grounds(ctx: CommandContext, run: Run, step: Step, assessment: Assessment) -> _Grounds | None:
    """None unless the step may go. Every yes that it needs must come from someone who may still give one."""
    # A denied step gets here when a late report puts an earlier attempt in doubt.
    if assessment.denial or step.stage in ("waiting", "denied"):
        return None
    if clearance := _valid_clearance(ctx, run, step, assessment):
        approval, rules, voters = step.approval, (*clearance.rules, *assessment.asks), clearance.voters
    else:
        approval, rules, voters = None, _rules_to_ask(run, step, assessment), ()
    proven = clearance.proven if clearance else ()
    standing = grants.completing(ctx.state, run, step, step.args, rules, voters, ctx.now, proven)
    return None if standing is None else _Grounds(approval, standing)


def _rules_to_ask(run: Run, step: Step, assessment: Assessment) -> tuple[Match, ...]:
    """A step that has been held for a person still needs one, however the policy has been loosened since."""
    if step.approval and not assessment.asks:
        return (Match(agent=run.agent, name=authority.ASKED_BEFORE, then="ask"),)
    return assessment.asks


def _valid_clearance(ctx: CommandContext, run: Run, step: Step, assessment: Assessment) -> Clearance | None:
    """What people agreed to, unless it has expired, the run was edited since, or they were not shown it all."""
    clearance = step.clearance
    if clearance is None:
        return None
    in_use = clearance.used and step.state != "ready"
    edited_since = not in_use and clearance.seq < interruptions.edit_that_binds(run, step)
    if ctx.now >= clearance.expires_at or edited_since:
        return None
    shown = {rule.id: rule for rule in clearance.rules}
    return (
        clearance
        if all(rule.id in shown and not _has_grown(shown[rule.id], rule) for rule in assessment.asks)
        else None
    )


def _has_grown(shown: Match, now: Match) -> bool:
    return shown.reached is not None and now.reached is not None and now.reached > shown.reached


def _grant(
    ctx: CommandContext,
    run: Run,
    step: Step,
    attempt: str,
    lease_seconds: int | None,
    assessment: Assessment,
    grounds: _Grounds,
) -> Verdict:
    assert step.tool is not None, "a question is answered, never granted"
    settings = ctx.state.agent(run.agent).settings
    ctx.record(
        run,
        events.StepGranted(
            key=step.key,
            attempt=attempt,
            tool=step.tool,
            args=step.args or {},
            lease_seconds=lease_seconds or min(DEFAULT_LEASE_SECONDS, settings.limits.lease),
            approval=grounds.approval,
            rules=assessment.rules,
            policy_versions=assessment.policy_versions,
            votes=grants.votes(grounds.standing, ctx.now),
            observed=assessment.observed,
            would=assessment.would,
            signed=settings.signed_terms(step.tool) is not None,
        ),
    )
    grants.use(ctx, run, step, grounds.standing)
    tallies.count(ctx, run, step)
    meters.warn(ctx, run, ctx.step(run, step.key))
    interruptions.note_grant(ctx, run, step)
    return verdicts.go(ctx.step(run, step.key))


def _deny(ctx: CommandContext, run: Run, step: Step, attempt: str, assessment: Assessment) -> Verdict:
    denial = Denial(by="policy", reason=assessment.denial or "")
    decisions.withdraw(ctx, run, step, "Policy now denies the step.")
    ctx.record(run, events.StepDenied(step.key, attempt, denial, assessment.rules, assessment.policy_versions), SYSTEM)
    outcome = verdicts.outcome_of(ctx.step(run, step.key))
    assert outcome is not None
    return outcome


def reassess(ctx: CommandContext, agent: str) -> None:
    """After a change to the agent, wake the runs whose waiting steps it dooms."""
    for run in ctx.state.active_runs_under(agent):
        for key in run.pending:
            step = ctx.step(run, key)
            denial = authority.assess(ctx.state, run, step, step.args, ctx.now).denial
            if denial and key not in ctx.current(run).undelivered:
                ctx.record(run, events.StepReassessed(key, Denial(by="policy", reason=denial)), SYSTEM)
