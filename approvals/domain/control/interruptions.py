"""Prohibited interruptions: sequences of tools that a pause or an abort must not cut in two."""

from approvals.domain import events
from approvals.domain.approvals import escalations
from approvals.domain.context import SYSTEM, CommandContext
from approvals.domain.records import OpenInterruption, Run, Step
from audit.format import Actor

_WHY_INCOMPLETE: dict[events.Closing, str] = {
    "failed": "one of its steps failed",
    "denied": "its next step was denied",
    "unknown": "the outcome of one of its steps is unknown",
    "timed_out": "its time ran out",
    "forced": "it was cut by force",
}


def protects(run: Run, step: Step | None, tool: str | None) -> bool:
    """Whether the step may go despite a hold or an abort."""
    if step and step.state == "in_flight":
        return any(step.key in interruption.keys[1:] for interruption in run.interruptions)
    if step and (step.state == "unknown" or step.is_undo):
        return False
    return _continued_by(run, tool) is not None


def edit_that_binds(run: Run, step: Step) -> int:
    """The seq of the latest edit to void this step's approval. One made during its interruption does not."""
    interruption = None if step.is_undo else _continued_by(run, step.tool)
    return (interruption or run).edited_seq


def awaits(run: Run, tool: str | None) -> bool:
    return any(tool in interruption.remaining for interruption in run.interruptions)


def starts_one(run: Run, tool: str | None) -> bool:
    return any(declared.tools[0] == tool for declared in run.declared.prohibited_interruptions)


def _continued_by(run: Run, tool: str | None) -> OpenInterruption | None:
    return next((i for i in run.interruptions if i.remaining[:1] == (tool,)), None)


def note_grant(ctx: CommandContext, run: Run, step: Step) -> None:
    if step.is_undo or any(step.key in interruption.keys for interruption in run.interruptions):
        return
    if interruption := _continued_by(run, step.tool):
        _advance(ctx, run, interruption, (*interruption.keys, step.key))
        return
    for declared in run.declared.prohibited_interruptions:
        if declared.tools[0] == step.tool:
            ctx.record(run, events.InterruptionOpened(declared.name, step.key), SYSTEM)


def review(ctx: CommandContext, run: Run, changed_keys: set[str]) -> None:
    """Close the interruptions that their steps' outcomes have ended."""
    for step in (ctx.step(run, key) for key in sorted(changed_keys)):
        if step.state == "denied" and (stuck := _continued_by(ctx.current(run), step.tool)):
            close(ctx, run, stuck, "denied")
    for interruption in ctx.current(run).interruptions:
        steps = [ctx.step(run, key) for key in interruption.keys]
        states = [step.state for step in steps]
        last = steps[-1].attempts[-1]
        if states in (["failed"], ["ready"]):
            close(ctx, run, interruption, "never_started")
        elif "failed" in states or "ready" in states[:-1]:
            close(ctx, run, interruption, "failed")
        elif states[-1] == "ready":
            # It did not run after all, so that tool may still go once.
            _advance(ctx, run, interruption, interruption.keys[:-1])
        elif not interruption.remaining and "in_flight" not in states and (last.reports or last.settled_as):
            close(ctx, run, interruption, "completed" if set(states) == {"done"} else "unknown")


def cut_all(ctx: CommandContext, run: Run, by: Actor | None = None) -> None:
    for interruption in ctx.current(run).interruptions:
        close(ctx, run, interruption, "forced", by or ctx.actor)


def close(
    ctx: CommandContext, run: Run, interruption: OpenInterruption, how: events.Closing, by: Actor = SYSTEM
) -> None:
    first = interruption.keys[0]
    ctx.record(run, events.InterruptionClosed(interruption.name, first, how), by)
    if why := _WHY_INCOMPLETE.get(how):
        message = f'The prohibited interruption "{interruption.name}" closed incomplete: {why}.'
        escalations.escalate(ctx, run, "interrupted", first, message)


def _advance(ctx: CommandContext, run: Run, interruption: OpenInterruption, keys: tuple[str, ...]) -> None:
    ctx.record(run, events.InterruptionAdvanced(interruption.name, interruption.keys[0], keys), SYSTEM)
