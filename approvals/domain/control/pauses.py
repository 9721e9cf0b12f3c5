"""Pausing and resuming a tree of runs, an agent, or everything."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec import Struct

from approvals.domain import events
from approvals.domain.approvals import escalations
from approvals.domain.context import SYSTEM, CommandContext
from approvals.domain.control import inheritance, interruptions
from approvals.domain.policy import names_tool
from approvals.domain.records import Agent, Pause, Portal, Proposal, Run
from approvals.domain.refusals import Conflict, RunEnded
from approvals.domain.state import State
from approvals.domain.steps.verdicts import Verdict
from audit.format import Actor

# Each is kept on the run's row, and copied to every run below. A person's pause is never refused.
MAX_PAUSES_BY_AGENTS = 20


class PauseOrder(Struct, frozen=True):
    reason: str
    grace_seconds: int = 0
    force: bool = False  # also cuts open prohibited interruptions


def pause_run(ctx: CommandContext, run: Run, order: PauseOrder, by: Actor | None = None) -> None:
    # An ended run holds no pause to lift, so each run still busy below it gets one of its own.
    places = [run] if run.active else ctx.state.active_descendants(run)
    if not places:
        raise RunEnded(run.ending)
    for place in places:
        _place(ctx, ctx.current(place), order, by or ctx.actor)


def pause_and_tell(ctx: CommandContext, run: Run, order: PauseOrder) -> None:
    pause_run(ctx, run, order)
    if ctx.actor.kind == "agent" and run.active:
        escalations.escalate(ctx, run, "paused_by_agent", "", f"The agent {ctx.actor.name} paused this run.")


def resume_run(ctx: CommandContext, run: Run, reason: str, seq: int) -> tuple[Pause, ...]:
    """Returns the pauses that it lifted."""
    own = run.own_pauses
    _require_seen(own, seq)
    if refusal := why_not_resume(ctx.state, run):
        raise refusal
    if own:
        ctx.record(run, events.RunResumed(run.stream, reason, tuple(pause.seq for pause in own)))
        inheritance.tell_descendants(ctx, run)
    return own


def why_not_resume(state: State, run: Run) -> Conflict | None:
    if run.ending and not run.pauses:
        return RunEnded(run.ending)
    if is_undone(state, run):
        return Conflict("undone", "What it did is being or has been undone, so it cannot go on. Abort it.")
    return next((paused_above(pause) for pause in run.pauses if pause.source != run.stream), None)


def is_undone(state: State, run: Run) -> bool:
    """Whether an open run would go on from effects that are no longer there."""
    if run.ending or not run.undo_seq or not run.pauses:
        return False
    return run.undo_under_way or bool(state.steps_of_tree(run, undone=True, limit=1))


def pause_agents(ctx: CommandContext, holder: Agent | Portal, order: PauseOrder) -> None:
    """Pause one agent, or all of them."""
    grace_until = ctx.now + timedelta(seconds=order.grace_seconds)
    if not _is_resend(holder.pauses, ctx.actor, order, grace_until):
        paused = events.AgentPaused if isinstance(holder, Agent) else events.PortalPaused
        ctx.append(holder.stream, paused(order.reason, grace_until, order.force))
        ctx.to_sweep.add(holder.stream)


def resume_agents(ctx: CommandContext, holder: Agent | Portal, reason: str, seq: int) -> tuple[Pause, ...]:
    """Returns the pauses that it lifted."""
    _require_seen(holder.pauses, seq)
    if isinstance(holder, Agent) and (above := ctx.state.portal().pauses):
        raise paused_above(above[0])
    if isinstance(holder, Portal) and seq > holder.seq and any(pause.by.kind == "system" for pause in holder.pauses):
        raise Conflict("stale", "That seq is from before the portal was restored. Read why, then resume again.")
    if holder.pauses:
        resumed = events.AgentResumed if isinstance(holder, Agent) else events.PortalResumed
        ctx.append(holder.stream, resumed(reason, tuple(pause.seq for pause in holder.pauses)))
        ctx.to_sweep.add(holder.stream)
    return holder.pauses


def inherit(ctx: CommandContext, run: Run) -> None:
    """A run that opens under a pause is born stopped."""
    if inheritance.catch_up(ctx, run).pauses:
        ctx.record(run, events.RunPaused(), SYSTEM)


def stops_here(run: Run, tool: str | None, now: datetime) -> bool:
    """Whether a pause is honoured at this step."""
    if not run.pauses:
        return False
    points = run.declared.pause_points
    at_pause_point = not points or tool is None or names_tool(points, tool)
    out_of_grace = any(now >= pause.grace_until for pause in run.pauses)
    return run.stopped or run.told_to_stop or at_pause_point or out_of_grace or interruptions.starts_one(run, tool)


def tell(ctx: CommandContext, run: Run, key: str, proposal: Proposal) -> Verdict:
    if run.stopped_before is None:
        question = proposal.question.prompt if proposal.question else None
        before = {"key": key, "tool": proposal.tool, "args": proposal.args, "question": question}
        ctx.record(run, events.PauseDelivered(before))
    return Verdict("paused")


def review(ctx: CommandContext, run: Run) -> None:
    """Record that the run, and then its tree, has stopped."""
    if not run.pauses or run.frozen_seq:
        return
    knows = run.told_to_stop or run.pending or run.released or run.lost or run.ending or run.dormancy
    # A conversation sends no heartbeats, and may have nothing more to ask.
    if not run.stopped and (run.in_flight or not (knows or run.declared.idle_seconds)):
        return
    if not ctx.state.has_unstopped_descendant(run):
        ctx.record(run, events.RunPaused(), SYSTEM)
    elif not run.stopped:
        ctx.record(run, events.RunStopped(), SYSTEM)


def paused_above(pause: Pause) -> Conflict:
    kind, _, name = pause.source.partition(":")
    what = {"run": "A run above this one", "agent": f"The agent {name}", "portal": "Every agent"}[kind]
    return Conflict("paused_above", f"{what} is paused. Resume that first.", source=pause.source)


def _place(ctx: CommandContext, run: Run, order: PauseOrder, by: Actor) -> None:
    grace_until = ctx.now + timedelta(seconds=order.grace_seconds)
    # A pause that an undo passes is no longer the same pause, and an undo below may pass any of them.
    holding = [] if run.undo_below else [pause for pause in run.own_pauses if pause in run.pauses_on_undo]
    if _is_resend(holding, by, order, grace_until):
        return
    if by.kind == "agent" and sum(pause.by.kind == "agent" for pause in run.own_pauses) >= MAX_PAUSES_BY_AGENTS:
        raise Conflict("paused", f"Agents have paused this run {MAX_PAUSES_BY_AGENTS} times already.")
    ctx.record(run, events.PauseRequested(run.stream, order.reason, grace_until, ctx.now, force=order.force), by)
    if order.force:
        interruptions.cut_all(ctx, run)
    inheritance.tell_descendants(ctx, run)


def _is_resend(standing: Sequence[Pause], by: Actor, order: PauseOrder, grace_until: datetime) -> bool:
    same = (pause for pause in standing if (pause.by, pause.reason) == (by, order.reason))
    return any(pause.grace_until <= grace_until and pause.force >= order.force for pause in same)


def _require_seen(standing: Sequence[Pause], seq: int) -> None:
    if unseen := next((pause for pause in standing if pause.seq > seq), None):
        raise Conflict("stale", f"{unseen.by.name} paused it after you last looked. Read why, then resume again.")
