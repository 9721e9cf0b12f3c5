"""Starting again from a backup. What happened after it is forgotten, so no yes that may have been used still counts."""

from collections.abc import Iterable

from msgspec import Struct

from approvals.contract import erasure, events, grants, inheritance, pauses
from approvals.contract.state import PORTAL_STREAM
from approvals.contract.turn import Turn


class Precautions(Struct, frozen=True):
    """How many of each a restore met."""

    runs: int
    approvals: int = 0
    grants: int = 0
    interruptions: int = 0
    legal_hold: str | None = None


def begin_again(turn: Turn, restored: events.PortalRestored, hold_id: str, grant_authors: Iterable[str]) -> Precautions:
    world, reason = turn.world, _reason(restored)
    runs = world.active_runs()
    turn.append(PORTAL_STREAM, restored)
    # A prohibited interruption goes on through a pause, and its remaining steps may have run since.
    pauses.pause_agents(turn, world.portal(), pauses.PauseOrder(reason, force=not restored.moved))
    for run in runs:  # nothing else is writing, and there may be no worker yet
        inheritance.catch_up(turn, run)
    if restored.moved:
        return Precautions(len(runs))
    # Used up or not, since a grant still counts for the steps that used it.
    standing = [grant for name in grant_authors for grant in world.grants_by(name, turn.now) if not grant.revoked_at]
    for grant in standing:
        grants.revoke(turn, grant, reason)
    # Retention would erase what a forgotten legal hold was keeping.
    hold = erasure.place_hold(turn, hold_id, PORTAL_STREAM, reason) if world.portal().audit.retention else None
    cut = sum(len(run.interruptions) for run in runs)
    return Precautions(len(runs), _void_unused_approvals(turn, reason), len(standing), cut, hold.id if hold else None)


def _void_unused_approvals(turn: Turn, reason: str) -> int:
    approved = [step for step in turn.world.unused_steps() if step.state == "ready" and step.clearance]
    for step in approved:
        turn.record(turn.world.run(step.run), events.ApprovalVoided(turn.world.approval_of(step).token, reason))
    return len(approved)


def _reason(restored: events.PortalRestored) -> str:
    backup = f"a backup of {restored.backed_up_at:%Y-%m-%d %H:%M:%S} UTC"
    if restored.moved:
        return f"The portal was moved here from {backup}. Resume it once the old one is stopped for good."
    return (
        f"The portal was restored from {backup}, and has forgotten all that came later. A request that you see may"
        " have been decided already, and a step may have run. Check before you decide or resume."
    )
