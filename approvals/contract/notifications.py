"""Who hears of a new approval or escalation outside the portal, and where."""

from collections.abc import Iterable
from datetime import datetime

from approvals.contract import authority, escalations, events
from approvals.contract.state import Destination, Person, Run
from approvals.contract.turn import SYSTEM, Turn
from approvals.contract.world import World


def announce(turn: Turn) -> None:
    """Queue a notification for each approval and escalation that the turn raised and left open."""
    for draft in list(turn.drafts):
        event = draft.data
        if isinstance(event, events.ApprovalRequested):
            approval = turn.world.approval(event.token)
            if approval.status == "pending":
                first = next(filter(None, escalations.ladder(turn, approval)), [])
                _queue(turn, turn.world.run(approval.run), "approval", approval.token, first)
        elif isinstance(event, events.EscalationRaised):
            run = turn.world.run(draft.stream.removeprefix("run:"))
            if event.id in run.escalations.values():
                _queue(turn, run, "escalation", event.id, event.recipients)


def announce_pending(turn: Turn, run: Run, person: str) -> None:
    """Notify someone of the approvals that they have just become able to decide."""
    for key in run.pending if person != turn.actor.name else ():
        approval = turn.world.approval_of(step := turn.step(run, key))
        if person in authority.eligible_for_any(turn.world, run, step, approval.rules):
            _queue(turn, run, "approval", approval.token, [person])


def _queue(turn: Turn, run: Run, about: events.About, subject: str, told: Iterable[str]) -> None:
    people = list(told)
    stand_ins = [name for name in standing_in_for(turn.world, people, turn.now) if name not in people]
    reachable = [d for name in (*people, *stand_ins) for d in turn.world.get(Person, name).all_destinations]
    reachable += [d for agent in turn.world.agents_above(run) for d in agent.settings.notify]
    event = "approval.requested" if about == "approval" else "escalation.raised"
    destinations: dict[str, Destination] = {one.id: one for one in reachable if one.wants(event)}
    if destinations:
        queued = events.NotificationQueued(
            about, subject, tuple(people), tuple(stand_ins), tuple(destinations.values())
        )
        turn.record(run, queued, SYSTEM)
    else:
        turn.record(run, events.NotificationSkipped(about, subject, tuple(people), tuple(stand_ins)), SYSTEM)


def standing_in_for(world: World, people: Iterable[str], now: datetime) -> list[str]:
    """The stand-ins of those who are away, and theirs in turn."""
    found: list[str] = []
    for name in people:
        while (away := world.get(Person, name).away) and now < away.until and away.stand_in not in found:
            found.append(name := away.stand_in)
    return authority.active(world, found)
