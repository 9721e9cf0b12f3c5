"""Changing who is accountable for a run."""

from approvals.contract import authority, escalations, events, notifications, obligations, pauses, quorums
from approvals.contract.refusals import Conflict, Invalid
from approvals.contract.state import Person, Run
from approvals.contract.turn import SYSTEM, Turn


def reassign(turn: Turn, run: Run, owner: str, reason: str) -> None:
    person = turn.world.find(Person, owner)
    to_self = owner == turn.actor.name
    if person is None or not person.is_active or not (person.is_approver or to_self):
        raise Invalid("owner", "The new owner must be an active person with the approver role.")
    if owner != run.owner or run.taken_over:
        turn.record(run, events.RunReassigned(owner, may_vote=not to_self or _has_vote(turn, run), reason=reason))
        _brief(turn, run, owner)
        _tell(turn, run, run.owner, f"{turn.actor.name} made {owner} the owner of this run: “{reason}”")


def take_over(turn: Turn, run: Run, reason: str, force: bool = False) -> None:
    if run.taken_over and run.owner != turn.actor.name:
        raise Conflict("taken_over", f"{run.owner} has taken this run over. An administrator can reassign it.")
    pauses.pause_run(turn, run, pauses.PauseOrder(reason, force=force))
    if not run.taken_over:
        turn.record(run, events.RunTakenOver(may_vote=_has_vote(turn, run), reason=reason))
        _brief(turn, run, turn.actor.name)
        _tell(turn, run, run.owner, f"{turn.actor.name} took this run over and paused it: “{reason}”")


def give_back(turn: Turn, username: str) -> None:
    """The runs that someone who has left had taken over return to their agents' owners. Their pauses stand."""
    for run in turn.world.runs_taken_over_by(username):
        owner, reason = turn.world.agent(run.agent).owner, f"{username}, who had taken it over, was deactivated."
        run = turn.record(run, events.RunReassigned(owner, may_vote=True, reason=reason), SYSTEM)
        if run.active:
            _brief(turn, run, owner)
            still = " It is still paused." if run.pauses else ""
            escalations.escalate(turn, run, "handed_over", "", f"This run has returned to {owner}: {reason}{still}")


def _tell(turn: Turn, run: Run, former: str, message: str) -> None:
    """The owner who loses it, and the agent's owner if it was once theirs, unless they did this themselves."""
    run = turn.current(run)
    losers = dict.fromkeys([former, *({turn.world.agent(run.agent).owner} & set(run.former_owners))])
    if told := authority.active(turn.world, (name for name in losers if name not in (turn.actor.name, run.owner))):
        escalations.escalate(turn, run, "handed_over", "", message, told)
    else:
        escalations.resolve(turn, run, "handed_over")


def _brief(turn: Turn, run: Run, owner: str) -> None:
    """A new owner hears of what is open in the whole tree."""
    for member in [turn.current(run), *turn.world.active_descendants(run)]:
        quorums.watch(turn, member, member.pending)
        escalations.readdress(turn, member)
        obligations.review(turn, member)
        notifications.announce_pending(turn, member, owner)


def _has_vote(turn: Turn, run: Run) -> bool:
    return turn.actor.name in authority.default_voters(turn.world, run)
