"""What goes with a person who is deactivated. None of it comes back if they are activated again."""

from approvals.contract import escalations, events, grants, obligations, ownership
from approvals.contract.state import Step
from approvals.contract.turn import Turn


def revoke_all(turn: Turn, username: str, reason: str) -> None:
    """Whatever acts in their name without their signing in."""
    for token in turn.world.tokens_of(username):
        if token.works(turn.now):
            turn.append(f"token:{token.id}", events.TokenRevoked(reason))
    for grant in turn.world.grants_by(username, turn.now):
        grants.revoke(turn, grant, reason)


def see_off(turn: Turn, username: str) -> None:
    world = turn.world
    revoke_all(turn, username, f"{username} was deactivated.")
    for step in world.unused_steps():
        if username in (step.clearance.voters if step.clearance else _pending_voters(turn, step)):
            turn.record(world.run(step.run), events.VoteVoided(step.key, username))
    ownership.give_back(turn, username)
    for run in world.runs_escalated_to(username):
        escalations.readdress(turn, run)
        obligations.review(turn, run)


def _pending_voters(turn: Turn, step: Step) -> tuple[str, ...]:
    return turn.world.approval_of(step).voters if step.stage == "waiting" else ()
