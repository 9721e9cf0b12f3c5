"""Pausing and resuming a tree of runs, an agent, or everything."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from msgspec import Struct

from approvals.contract import escalations, events, interruptions
from approvals.contract.policy import names_tool
from approvals.contract.refusals import Conflict, RunEnded
from approvals.contract.state import PORTAL_STREAM, Agent, Pause, Proposal, Run
from approvals.contract.turn import SYSTEM, Turn
from approvals.contract.verdicts import Verdict
from audit.format import Actor


class PauseOrder(Struct, frozen=True):
    reason: str
    grace_seconds: int = 30
    force: bool = False  # also cuts open prohibited interruptions


def pause_run(turn: Turn, run: Run, order: PauseOrder, by: Actor | None = None) -> None:
    below = turn.world.active_descendants(run)
    if run.active:
        _place(turn, [run, *below], run.stream, order, by)
    elif not below:
        raise RunEnded(run.ending)
    else:
        # An ended run holds no pause to lift, so each run still busy below it gets one of its own.
        for busy in below:
            _place(turn, [busy], busy.stream, order, by)


def pause_and_tell(turn: Turn, run: Run, order: PauseOrder) -> None:
    pause_run(turn, run, order)
    if turn.actor.kind == "agent" and run.active:
        escalations.escalate(turn, run, "paused_by_agent", "", f"The agent {turn.actor.name} paused this run.")


def resume_run(turn: Turn, run: Run, reason: str, seq: int) -> None:
    own = _from(run, run.stream)
    if run.ending and not own:
        raise RunEnded(run.ending)
    _require_seen(own, seq)
    if above := next((pause for pause in run.pauses if pause is not own), None):
        raise _paused_above(above)
    _lift(turn, [run, *turn.world.active_descendants(run)], run.stream, reason)


def pause_agent(turn: Turn, agent: Agent, order: PauseOrder) -> None:
    stream = f"agent:{agent.name}"
    if not _is_resend(turn, agent.pause, order.reason):
        turn.append(stream, events.AgentPaused(order.reason))
    _place(turn, turn.world.active_runs_under(agent.name), stream, order)


def resume_agent(turn: Turn, agent: Agent, reason: str, seq: int) -> None:
    _require_seen(agent.pause, seq)
    if above := turn.world.portal().pause:
        raise _paused_above(above)
    if agent.pause:
        turn.append(agent.pause.source, events.AgentResumed(reason))
        _lift(turn, turn.world.active_runs_under(agent.name), agent.pause.source, reason)


def pause_all(turn: Turn, order: PauseOrder) -> None:
    if not _is_resend(turn, turn.world.portal().pause, order.reason):
        turn.append(PORTAL_STREAM, events.PortalPaused(order.reason))
    _place(turn, turn.world.active_runs(), PORTAL_STREAM, order)


def resume_all(turn: Turn, reason: str, seq: int) -> None:
    pause = turn.world.portal().pause
    _require_seen(pause, seq)
    if pause and pause.by.kind == "system" and seq > turn.world.portal().seq:
        raise Conflict("stale", "That seq is from before the portal was restored. Read why, then resume again.")
    if pause:
        turn.append(PORTAL_STREAM, events.PortalResumed(reason))
        _lift(turn, turn.world.active_runs(), PORTAL_STREAM, reason)


def inherit(turn: Turn, run: Run) -> None:
    """A run that opens under a pause is born stopped."""
    world = turn.world
    above = world.run(run.parent).pauses if run.parent else ()
    standing = filter(None, (*above, world.agent(run.agent).pause, world.portal().pause))
    for pause in {pause.source: pause for pause in standing}.values():
        run = turn.record(run, events.PauseRequested(pause.source, pause.reason, turn.now), pause.by)
    if run.pauses:
        turn.record(run, events.RunPaused(), SYSTEM)


def hand_down(turn: Turn, changed: Iterable[Run]) -> None:
    """A run that is over keeps no pause to lift. Where its pause holds up an undo below, it becomes that run's."""
    over = {run.id: run for run in changed if run.children and not run.active}
    for top in (run for run in over.values() if run.parent not in over):
        for run in turn.world.active_descendants(top):
            for pause in (pause for pause in run.pauses if _has_lost_its_run(turn, pause)):
                if pause.seq > run.undo_seq:
                    turn.record(run, events.PauseRequested(run.stream, pause.reason, pause.grace_until), pause.by)
                turn.record(run, events.RunResumed(pause.source, "The run that it was placed on has ended."), SYSTEM)


def stops_here(run: Run, tool: str | None, now: datetime) -> bool:
    """Whether a pause is honoured at this step."""
    if not run.pauses:
        return False
    points = run.declared.pause_points
    at_pause_point = not points or tool is None or names_tool(points, tool)
    out_of_grace = any(now >= pause.grace_until for pause in run.pauses)
    return run.stopped or run.told_to_stop or at_pause_point or out_of_grace or interruptions.starts_one(run, tool)


def tell(turn: Turn, run: Run, key: str, proposal: Proposal) -> Verdict:
    if run.stopped_before is None:
        question = proposal.question.prompt if proposal.question else None
        before = {"key": key, "tool": proposal.tool, "args": proposal.args, "question": question}
        turn.record(run, events.PauseDelivered(before))
    return Verdict("paused")


def review(turn: Turn, run: Run) -> None:
    """Record that the run, and then its tree, has stopped."""
    if not run.pauses or run.frozen_seq:
        return
    knows = run.told_to_stop or run.pending or run.released or run.lost or run.ending or run.dormancy
    # A conversation sends no heartbeats, and may have nothing more to ask.
    if not run.stopped and (run.in_flight or not (knows or run.declared.idle_seconds)):
        return
    if not turn.world.has_unstopped_descendant(run):
        turn.record(run, events.RunPaused(), SYSTEM)
    elif not run.stopped:
        turn.record(run, events.RunStopped(), SYSTEM)


def cut_interruptions(turn: Turn, run: Run) -> None:
    for interruption in turn.current(run).interruptions:
        interruptions.close(turn, run, interruption, "forced")


def _place(turn: Turn, runs: Iterable[Run], source: str, order: PauseOrder, by: Actor | None = None) -> None:
    asked_until = turn.now + timedelta(seconds=order.grace_seconds)
    for run in runs:
        earlier = _from(run, source)
        grace_until = min(asked_until, earlier.grace_until) if earlier else asked_until
        # A pause that an undo has overtaken is no longer the same pause.
        unchanged = earlier and earlier.grace_until == grace_until and earlier.seq > run.undo_seq
        if not (unchanged and _is_resend(turn, earlier, order.reason)):
            turn.record(run, events.PauseRequested(source, order.reason, grace_until), by)
        if order.force:
            cut_interruptions(turn, run)


def _lift(turn: Turn, runs: Iterable[Run], source: str, reason: str) -> None:
    for run in runs:
        if _from(run, source):
            turn.record(run, events.RunResumed(source, reason))


def _from(run: Run, source: str) -> Pause | None:
    return next((pause for pause in run.pauses if pause.source == source), None)


def _has_lost_its_run(turn: Turn, pause: Pause) -> bool:
    kind, _, run_id = pause.source.partition(":")
    return kind == "run" and not _from(turn.world.run(run_id), pause.source)


def _is_resend(turn: Turn, earlier: Pause | None, reason: str) -> bool:
    return earlier is not None and (earlier.by, earlier.reason) == (turn.actor, reason)


def _require_seen(pause: Pause | None, seq: int) -> None:
    if pause and pause.seq > seq:
        raise Conflict("stale", f"{pause.by.name} paused it after you last looked. Read why, then resume again.")


def _paused_above(pause: Pause) -> Conflict:
    kind, _, name = pause.source.partition(":")
    what = {"run": "A run above this one", "agent": f"The agent {name}", "portal": "Every agent"}[kind]
    return Conflict("paused_above", f"{what} is paused. Resume that first.", source=pause.source)
