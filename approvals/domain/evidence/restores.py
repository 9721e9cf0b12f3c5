"""Starting again from an earlier copy. The rest is forgotten, so no yes that may have been used still counts."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from approvals.domain import events
from approvals.domain.approvals import grants
from approvals.domain.context import CommandContext
from approvals.domain.control import inheritance, pauses
from approvals.domain.evidence import erasure
from approvals.domain.records import PORTAL_STREAM, Agent

Setback = events.PortalRestored | events.PortalRolledBack


class Precautions(Struct, frozen=True):
    """How many of each a restore met."""

    runs: int
    approvals: int = 0
    grants: int = 0
    interruptions: int = 0
    legal_hold: str | None = None


def begin_again(ctx: CommandContext, setback: Setback, hold_id: str, grant_authors: Iterable[str]) -> Precautions:
    state, reason = ctx.state, _reason(setback)
    moved = isinstance(setback, events.PortalRestored) and setback.moved
    runs = state.active_runs()
    ctx.append(PORTAL_STREAM, setback)
    # A prohibited interruption goes on through a pause, and its remaining steps may have run since.
    pauses.pause_agents(ctx, state.portal(), pauses.PauseOrder(reason, force=not moved))
    for run in runs:  # nothing else is writing, and there may be no worker yet
        inheritance.catch_up(ctx, run)
    if moved:
        return Precautions(len(runs))
    for agent in state.agents():
        ctx.append(agent.stream, events.GapOpened(_since(setback)))
    # Used up or not, since a grant still counts for the steps that used it.
    standing = [grant for name in grant_authors for grant in state.grants_by(name, ctx.now)]
    for grant in standing:
        grants.revoke(ctx, grant, reason)
    # Retention would erase what a forgotten legal hold was keeping.
    hold = erasure.place_hold(ctx, hold_id, PORTAL_STREAM, reason) if state.portal().audit.retention else None
    cut = sum(len(run.interruptions) for run in runs)
    return Precautions(len(runs), _void_unused_approvals(ctx, reason), len(standing), cut, hold.id if hold else None)


def reconcile(ctx: CommandContext, agent: Agent, reason: str) -> None:
    if agent.gap_to:
        ctx.append(agent.stream, events.GapReconciled(reason))


def _void_unused_approvals(ctx: CommandContext, reason: str) -> int:
    approved = [step for step in ctx.state.unused_steps() if step.state == "ready" and step.clearance]
    for step in approved:
        ctx.record(ctx.state.run(step.run), events.ApprovalVoided(ctx.state.approval_of(step).token, reason))
    return len(approved)


def _since(setback: Setback) -> datetime | None:
    return setback.backed_up_at if isinstance(setback, events.PortalRestored) else setback.since


def _reason(setback: Setback) -> str:
    of = f" of {since:%Y-%m-%d %H:%M:%S} UTC" if (since := _since(setback)) else ""
    if isinstance(setback, events.PortalRolledBack):
        what = f"found that it runs on an earlier copy{of}"
    elif setback.moved:
        return f"The portal was moved here from a backup{of}. Resume it once the old one is stopped for good."
    else:
        what = f"was restored from a backup{of}"
    return (
        f"The portal {what}, and has forgotten all that came later. A request that you see may"
        " have been decided already, and a step may have run. Check before you decide or resume."
    )
