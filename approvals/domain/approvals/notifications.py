"""Who hears of a new approval or escalation outside the portal, and where."""

from collections.abc import Iterable
from datetime import datetime

from approvals.domain import events
from approvals.domain.approvals import authority, escalations
from approvals.domain.context import SYSTEM, CommandContext
from approvals.domain.records import Destination, Person, Run
from approvals.domain.state import State


def announce(ctx: CommandContext) -> None:
    """Queue a notification for each approval and escalation that the command raised and left open."""
    for draft in list(ctx.drafts):
        event = draft.data
        if isinstance(event, events.ApprovalRequested):
            approval = ctx.state.approval(event.token)
            if approval.status == "pending":
                first = next(filter(None, escalations.ladder(ctx, approval)), [])
                _queue(ctx, ctx.state.run(approval.run), "approval", approval.token, first)
        elif isinstance(event, events.EscalationRaised):
            run = ctx.state.run(draft.stream.removeprefix("run:"))
            if event.id in run.escalations.values():
                _queue(ctx, run, "escalation", event.id, event.recipients)


def announce_pending(ctx: CommandContext, run: Run, person: str) -> None:
    """Notify someone of the approvals that they have just become able to decide."""
    for key in run.pending if person != ctx.actor.name else ():
        approval = ctx.state.approval_of(step := ctx.step(run, key))
        if person in authority.eligible_for_any(ctx.state, run, step, approval.rules):
            _queue(ctx, run, "approval", approval.token, [person])


def _queue(ctx: CommandContext, run: Run, about: events.About, subject: str, told: Iterable[str]) -> None:
    people = list(told)
    stand_ins = [name for name in standing_in_for(ctx.state, people, ctx.now) if name not in people]
    reachable = [d for name in (*people, *stand_ins) for d in ctx.state.get(Person, name).chosen_destinations]
    reachable += [d for agent in ctx.state.agents_above(run) for d in agent.settings.notify]
    event = "approval.requested" if about == "approval" else "escalation.raised"
    # One mailbox may be spelt in two ways.
    destinations: dict[str, Destination] = {one.id.lower(): one for one in reachable if one.wants(event)}
    if destinations:
        queued = events.NotificationQueued(
            about, subject, tuple(people), tuple(stand_ins), tuple(destinations.values())
        )
        ctx.record(run, queued, SYSTEM)
    else:
        ctx.record(run, events.NotificationSkipped(about, subject, tuple(people), tuple(stand_ins)), SYSTEM)


def standing_in_for(state: State, people: Iterable[str], now: datetime) -> list[str]:
    """The stand-ins of those who are away, and theirs in turn."""
    found: list[str] = []
    for name in people:
        while (away := state.get(Person, name).away) and now < away.until and away.stand_in not in found:
            found.append(name := away.stand_in)
    return authority.active(state, found)
