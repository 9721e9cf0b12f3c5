"""Reversing what a run has done, newest first and once each."""

from approvals.contract import escalations, events
from approvals.contract.refusals import Conflict
from approvals.contract.state import Proposal, Run, Step
from approvals.contract.state.steps import UNDO_PREFIX
from approvals.contract.turn import Turn


def request_undo(turn: Turn, run: Run, reason: str, retry: bool = False, seq: int | None = None) -> None:
    """`retry` also queues the undos that failed or were denied before. `seq` is what the person saw."""
    if not (run.ending or run.stopped):
        raise Conflict("not_held", "Only a run that is paused or has ended can be undone. Pause it first.")
    if run.interruptions or any(not key.startswith(UNDO_PREFIX) for key in run.leases):
        raise Conflict("in_flight", "Something is still in flight. Undo once it has reported.")
    standing = standing_effects(turn.world.done_steps(run))
    newest_effect = max((step.done_seq or 0 for step in standing), default=0)
    if seq is not None and newest_effect > seq:
        raise Conflict("stale", "The run's effects changed after you last looked. Read the list again.")
    # The failures that were seen before the latest undo have had their retry.
    retry = retry and (seq is None or seq >= run.undo_seq)
    queue = tuple(key for step in standing if (key := _prepare(turn, run, step, retry)))
    unchanged = newest_effect < run.undo_seq and queue == run.undo_queue
    held = bool(run.undo_queue) and not run.undoing
    # Only someone who has seen the pause on an undo may overrule it. A request sent again has not.
    overrules = held and seq is not None and all(pause.seq <= seq for pause in run.pauses)
    if unchanged and not overrules:
        return
    seen = run.undo_seq if seq is None and retry and run.undo_seq else seq
    if (held and not overrules) or (seen is not None and any(pause.seq > seen for pause in run.pauses)):
        raise Conflict("stale", "It was paused after you last looked. Read why, and send the run's seq.")
    irreversible = tuple(step.key for step in standing if step.undo is None)
    turn.record(run, events.UndoRequested(reason, queue, irreversible))
    for key in queue:
        escalations.resolve(turn, run, "not_undone", key.removeprefix(UNDO_PREFIX))
    for key in irreversible:
        escalations.escalate(turn, run, "not_undone", key, "The agent gave no way to undo this step.")


def standing_effects(steps: list[Step]) -> list[Step]:
    """The done steps that nothing has reversed, newest first."""
    effects = [s for s in steps if s.state == "done" and s.tool and not s.is_undo and not s.undone]
    return sorted(effects, key=lambda step: (step.acted_at, step.done_seq or 0), reverse=True)


def _prepare(turn: Turn, run: Run, step: Step, retry: bool) -> str | None:
    """The key of the step's undo, if that is still to be run."""
    if step.undo is None:
        return None
    key = UNDO_PREFIX + step.key
    existing = turn.world.find(Step, run.id, key)
    if existing is None:
        turn.record(run, events.StepProposed(key, None, Proposal(tool=step.undo.tool, args=step.undo.args)))
    elif existing.state in ("failed", "denied"):
        if not retry:
            return None
        turn.record(run, events.StepReopened(key, None))
    return key


def review(turn: Turn, run: Run, changed_keys: set[str]) -> None:
    """What an undo has failed to reverse, or came too early for, goes on the owner's list."""
    for step in (turn.step(run, key) for key in sorted(changed_keys) if run.undo_seq):
        original = step.key.removeprefix(UNDO_PREFIX)
        if step.is_undo and step.state in ("failed", "denied"):
            verb = "failed" if step.state == "failed" else "was denied"
            escalations.escalate(turn, run, "not_undone", original, f"The undo of this step {verb}.")
        elif step.is_undo and step.state == "done":
            escalations.resolve(turn, run, "not_undone", original)
        elif (
            standing_effects([step]) and (run.ending or run.stopped) and step.seq < run.undo_seq < (step.done_seq or 0)
        ):
            message = "This step turned out to be done after the undo was requested. Undo again to include it."
            escalations.escalate(turn, run, "not_undone", original, message)
