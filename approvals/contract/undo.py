"""Reversing what a run has done, newest first and once each."""

from approvals.contract import escalations, events
from approvals.contract.refusals import Conflict
from approvals.contract.state import Proposal, Run, Step
from approvals.contract.state.steps import UNDO_PREFIX
from approvals.contract.turn import Turn


def request_undo(turn: Turn, run: Run, reason: str, retry: bool = False) -> None:
    """`retry` also queues the undos that failed or were denied before."""
    if not (run.ending or run.stopped):
        raise Conflict("not_held", "Only a run that is paused or has ended can be undone. Pause it first.")
    if run.interruptions or any(not key.startswith(UNDO_PREFIX) for key in run.leases):
        raise Conflict("in_flight", "Something is still in flight. Undo once it has reported.")
    standing = standing_effects(turn.world.done_steps(run))
    queue = tuple(key for step in standing if (key := _prepare(turn, run, step, retry)))
    irreversible = tuple(step.key for step in standing if step.undo is None)
    nothing_new = run.undo_seq and all((step.done_seq or 0) < run.undo_seq for step in standing)
    if nothing_new and queue == run.undo_queue and (run.undoing or not queue):
        return
    turn.record(run, events.UndoRequested(reason, queue, irreversible))
    for key in irreversible:
        escalations.escalate(turn, run, "not_undone", key, "The agent gave no way to undo this step.")


def standing_effects(steps: list[Step]) -> list[Step]:
    """The done steps that nothing has reversed, newest first."""
    effects = [s for s in steps if s.state == "done" and s.tool and not s.is_undo and not s.undone]
    return sorted(effects, key=lambda step: step.done_seq or 0, reverse=True)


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
    """An undo that will not happen goes on the owner's list, and one that has happened comes off."""
    for key in sorted(key for key in changed_keys if key.startswith(UNDO_PREFIX)):
        state, original = turn.step(run, key).state, key.removeprefix(UNDO_PREFIX)
        if state in ("failed", "denied"):
            verb = "failed" if state == "failed" else "was denied"
            escalations.escalate(turn, run, "not_undone", original, f"The undo of this step {verb}.")
        elif state == "done":
            escalations.resolve(turn, run, "not_undone", original)
