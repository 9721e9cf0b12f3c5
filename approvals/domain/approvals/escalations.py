"""Telling people that something needs them, and withdrawing the call when it no longer does."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from approvals.domain import events
from approvals.domain.approvals import authority
from approvals.domain.approvals.records import topic
from approvals.domain.context import SYSTEM, CommandContext
from approvals.domain.control import inheritance
from approvals.domain.records import Approval, Escalation, EscalationKind, Run
from approvals.domain.state import State

_UNKNOWN = "Nobody knows whether this step took effect. Check the system that it acts on, then settle it."


def escalate(
    ctx: CommandContext, run: Run, kind: EscalationKind, subject: str, message: str, recipients: Sequence[str] = ()
) -> None:
    """Tell the recipients, or whoever is accountable. Saying the same to the same people again does nothing."""
    run = ctx.current(run)
    told = tuple(recipients or accountable(ctx.state, run))
    existing = run.escalations.get(topic(kind, subject))
    if existing:
        before = ctx.state.get(Escalation, existing)
        if (before.message, before.recipients) == (message, told):
            return
    ctx.record(run, events.EscalationRaised(existing or ctx.new_id(run), kind, subject, message, told), SYSTEM)


def resolve(ctx: CommandContext, run: Run, kind: EscalationKind, subject: str = "") -> None:
    if existing := ctx.current(run).escalations.get(topic(kind, subject)):
        ctx.record(run, events.EscalationResolved(existing), SYSTEM)


def acknowledge(ctx: CommandContext, escalation: Escalation, reason: str) -> None:
    if escalation.status == "open":
        ctx.record(ctx.state.run(escalation.run), events.EscalationAcknowledged(escalation.id, reason))


def accountable(state: State, run: Run) -> list[str]:
    """The owners; if none is active, the backups; failing those, the administrators."""
    return (
        authority.active(state, authority.owners(state, run))
        or authority.active(state, authority.backups(state, run))
        or administrators(state)
    )


def administrators(state: State) -> list[str]:
    return sorted(person.username for person in state.administrators())


def ladder(ctx: CommandContext, approval: Approval) -> list[list[str]]:
    """Who is told of an unanswered approval, level by level."""
    state, run = ctx.state, ctx.state.run(approval.run)
    voters = authority.eligible_for_any(state, run, ctx.step(run, approval.key), approval.rules)
    backups = authority.active(state, authority.backups(state, run))
    owners = authority.owners(state, run)
    named = authority.named(state, approval.named_approvers)
    first = [name for name in voters if name in owners or name in named]
    first.sort(key=lambda name: name not in owners)
    levels = [[name for name in level if name not in approval.voters] for level in (first, backups)]
    return [*levels, administrators(state)]


def next_level(levels: list[list[str]], reached: int) -> int | None:
    """The next level, counting from 1, that has anyone on it."""
    return next((level for level in range(reached + 1, len(levels) + 1) if levels[level - 1]), None)


def is_stalled(state: State, run: Run, now: datetime) -> bool:
    """Whether a decision would let nothing go, so that nobody need be reminded of it."""
    is_paused = (run.pauses or inheritance.standing_above(state, run)) and not (run.undoing or run.interruptions)
    return bool(is_paused) or not state.has_working_token(run.agent, now)


def chase(ctx: CommandContext, run: Run, approval: Approval) -> None:
    """Climb the ladder as far as the clock has: after downtime, several levels are told at once."""
    interval = timedelta(seconds=ctx.state.agent(run.agent).settings.escalation.after)
    if is_stalled(ctx.state, run, ctx.now):
        later = ctx.now + interval
        ctx.record(run, events.ReminderPutOff(approval.token, later if later < approval.expires_at else None))
        return
    levels = ladder(ctx, approval)
    reached, due = approval.escalation_level, approval.escalates_at
    while due and due <= ctx.now:
        reached = next_level(levels, reached) or len(levels)
        due = due + interval if next_level(levels, reached) and due + interval < approval.expires_at else None
    ctx.record(run, events.ApprovalEscalated(approval.token, reached, due))
    told = list(dict.fromkeys(name for level in levels[:reached] for name in level))
    escalate(ctx, run, "unanswered", approval.key, "A request is still waiting for a decision.", told)


def review(ctx: CommandContext, run: Run) -> None:
    """Keep the escalations that stand for a condition in step with it."""
    for key in run.unknown:
        if topic("unknown_outcome", key) not in run.escalations:
            escalate(ctx, run, "unknown_outcome", key, _UNKNOWN)
    if run.lost and topic("lost") not in run.escalations:
        _report_lost(ctx, run)
    for name, escalation_id in run.escalations.items():
        kind, _, subject = name.partition(":")
        over = {
            "unanswered": subject not in run.pending,
            "quorum_unreachable": subject not in run.pending,
            "unknown_outcome": subject not in run.unknown,
            "lost": not run.lost,
            "unclaimed": run.claimable_since is None,
            "once_key_unused": run.unused_key is None,
            "paused_by_agent": not run.pauses,
            "credentials_failed": not run.pauses,
            "budget_spent": not run.pauses,
            "sleep_refused": not run.pauses,
            "not_stopping": not run.pauses or run.frozen_seq is not None,
        }
        if over.get(kind):
            ctx.record(run, events.EscalationResolved(escalation_id), SYSTEM)


def _report_lost(ctx: CommandContext, run: Run) -> None:
    told = accountable(ctx.state, run)
    if run.safety_contact and (run.dormancy or run.not_back):
        told = list(dict.fromkeys([*authority.active(ctx.state, [run.safety_contact]), *told]))
    overslept = run.not_back and not run.dormancy
    message = "The agent has not come back from its sleep." if overslept else "The agent has missed three heartbeats."
    escalate(ctx, run, "lost", "", message, told)


def readdress(ctx: CommandContext, run: Run) -> None:
    """Tell whoever is accountable now of what is still open, after an owner changes or a person leaves."""
    for escalation_id in run.escalations.values():
        open_one = ctx.state.get(Escalation, escalation_id)
        if open_one.kind == "handed_over":  # news for those who were told, and for nobody in their place
            if not authority.active(ctx.state, open_one.recipients):
                resolve(ctx, run, "handed_over")
        elif open_one.status == "open" and open_one.kind != "obligation":  # those have a review of their own
            told = authority.active(ctx.state, [*open_one.recipients, *accountable(ctx.state, run)])
            escalate(ctx, run, open_one.kind, open_one.subject, open_one.message, list(dict.fromkeys(told)))
