"""The pauses that reach a run from above: from the runs over it, their agents, and the whole portal.

A pause is written only where it is placed. Each run takes its copy before its own next command is judged, so the pause
binds it from that moment, however long the sweep takes to come to it.
"""

from approvals.domain import events
from approvals.domain.context import SYSTEM, CommandContext
from approvals.domain.control import interruptions
from approvals.domain.records import PORTAL_STREAM, Agent, Pause, Portal, Run
from approvals.domain.state import State

# So many runs of a tree hear of a change in the command that makes it, and a sweep tells the rest.
TOLD_AT_ONCE = 20


def standing_above(state: State, run: Run) -> list[Pause]:
    lineage = state.lineage(run)
    sources = {PORTAL_STREAM, *(f"agent:{above.agent}" for above in lineage)}
    return [
        *(pause for above in lineage[1:] for pause in above.own_pauses),
        *(pause for holder in state.paused_holders() if holder.stream in sources for pause in holder.pauses),
    ]


def is_behind(state: State, run: Run) -> bool:
    """Whether `catch_up` has anything to do."""
    standing = standing_above(state, run) if run.active else []
    return bool(_lifted(run, standing) or _missing(run, standing))


def catch_up(ctx: CommandContext, run: Run) -> Run:
    """Make the run's copies match what stands above it. Returns the run as it then is."""
    run = ctx.current(run)
    had_stopped = run.stopped
    standing = standing_above(ctx.state, run) if run.active else []
    for copy in _lifted(run, standing):
        resumed = _source_of(ctx.state, copy).resumed
        if resumed and resumed.seq > copy.source_seq:
            run = ctx.record(run, events.RunResumed(copy.source, resumed.reason), resumed.by)
        else:
            run = ctx.record(run, events.RunResumed(copy.source, "The run that it was placed on has ended."), SYSTEM)
    for pause in _missing(run, standing):
        copied = events.PauseRequested(pause.source, pause.reason, pause.grace_until, pause.at, pause.seq, pause.force)
        run = ctx.record(run, copied, pause.by)
        if pause.force:
            interruptions.cut_all(ctx, run, pause.by)
    if had_stopped and run.pauses and not (run.stopped or run.told_to_stop):
        # It missed a resume and meets the next pause at once. The runs above have counted it as stopped all along.
        ctx.record(run, events.PauseDelivered(None), SYSTEM)
    return ctx.current(run)


def tell_descendants(ctx: CommandContext, run: Run) -> None:
    below = ctx.state.active_descendants(run, limit=TOLD_AT_ONCE + 1)
    for descendant in below[:TOLD_AT_ONCE]:
        catch_up(ctx, descendant)
    if len(below) > TOLD_AT_ONCE:
        ctx.to_sweep.add(run.stream)


def _lifted(run: Run, standing: list[Pause]) -> list[Pause]:
    """One copy for each source, since a resume lifts all of a source's pauses."""
    copies = (pause for pause in run.pauses if pause.source != run.stream)
    return list({copy.source: copy for copy in copies if not any(map(copy.is_copy_of, standing))}.values())


def _missing(run: Run, standing: list[Pause]) -> list[Pause]:
    return [pause for pause in standing if not any(copy.is_copy_of(pause) for copy in run.pauses)]


def _source_of(state: State, pause: Pause) -> Run | Agent | Portal:
    kind, _, name = pause.source.partition(":")
    return state.run(name) if kind == "run" else state.agent(name) if kind == "agent" else state.portal()
