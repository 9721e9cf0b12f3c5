"""The order in every command: pauses from above and passed deadlines, its rule, and what follows from any command."""

from collections import defaultdict
from collections.abc import Callable
from typing import TypeVar

from approvals.contract import (
    deadlines,
    decisions,
    dormancy,
    escalations,
    events,
    inheritance,
    interruptions,
    notifications,
    obligations,
    pauses,
    undo,
)
from approvals.contract.state import Run
from approvals.contract.turn import SYSTEM, Turn

T = TypeVar("T")

_ABOUT_A_STEP = (events.StepReported, events.StepSettled, events.StepDenied)


def execute(turn: Turn, rule: Callable[[Turn], T], keep: Callable[[Turn], None], run_id: str | None = None) -> T:
    """What has befallen the run `run_id` since its last command is kept first, and stands even if the rule refuses."""
    if run_id and (run := turn.world.find(Run, run_id)):
        enforcing = Turn(turn.world, SYSTEM, turn.now)
        deadlines.enforce(enforcing, inheritance.catch_up(enforcing, run))
        if enforcing.drafts:
            _conclude(enforcing)
            keep(enforcing)
    answer = rule(turn)
    _conclude(turn)
    keep(turn)
    return answer


def _conclude(turn: Turn) -> None:
    """Worked out in one place, so that no rule can forget it."""
    changed = _changed_steps(turn)
    if moved := undo.trees_that_moved(turn, changed):
        for root in moved:
            undo.put_in_order(turn, root)
        changed = _changed_steps(turn)
    runs = {above.id: above for run_id in changed for above in turn.world.lineage(turn.world.run(run_id))}
    # Deepest first: whether a run has stopped depends on the runs below it.
    for run in sorted(runs.values(), key=lambda run: -len(run.ancestors)):
        seq = turn.current(run).seq
        if inheritance.catch_up(turn, run).seq > seq or run.id in changed:
            interruptions.review(turn, turn.current(run), changed[run.id])
            undo.review(turn, turn.current(run), changed[run.id])
            _withdraw_after_end(turn, turn.current(run))
            dormancy.review(turn, turn.current(run))
            obligations.review(turn, turn.current(run))
        pauses.review(turn, turn.current(run))
        escalations.review(turn, turn.current(run))
        if parent := _parent_to_wake(turn, turn.current(run)):
            turn.record(parent, events.ChildUnblocked(run.id), SYSTEM)
    notifications.announce(turn)


def _changed_steps(turn: Turn) -> dict[str, set[str]]:
    """For each run that the turn wrote to, the steps whose outcome may have changed."""
    changed: dict[str, set[str]] = defaultdict(set)
    for draft in turn.drafts:
        kind, _, run_id = draft.stream.partition(":")
        if kind != "run" or isinstance(draft.data, events.RunErased):
            continue
        keys = changed[run_id]
        if isinstance(draft.data, _ABOUT_A_STEP):
            keys.add(draft.data.key)
        elif draft.type.startswith("approval."):
            keys.add(turn.world.approval(draft.data.token).key)
    return changed


def _withdraw_after_end(turn: Turn, run: Run) -> None:
    for key in run.pending if run.ending else ():
        step = turn.step(run, key)
        if key not in run.undo_queue and not interruptions.awaits(run, step.tool):
            decisions.withdraw(turn, run, step, "The run has ended.")


def _parent_to_wake(turn: Turn, run: Run) -> Run | None:
    """No worker asks for a child that has no task of its own: it moves when its parent is run again."""
    if run.parent and run.task is None and run.claimable_since == turn.now:
        return turn.world.run(run.parent)
    return None
