"""The order in every command: pauses from above and passed deadlines, its rule, and what follows from any command."""

from collections import defaultdict
from collections.abc import Callable
from typing import TypeVar

from approvals.domain import events
from approvals.domain.approvals import decisions, escalations, notifications
from approvals.domain.context import SYSTEM, CommandContext
from approvals.domain.control import inheritance, interruptions, pauses, undo
from approvals.domain.dormancy import obligations, sleeping
from approvals.domain.records import Run
from approvals.domain.runs import deadlines

T = TypeVar("T")

_ABOUT_A_STEP = (events.StepReported, events.StepSettled, events.StepDenied)


def execute(
    ctx: CommandContext,
    rule: Callable[[CommandContext], T],
    save: Callable[[CommandContext], None],
    run_id: str | None = None,
) -> T:
    """What has befallen the run `run_id` since its last command is saved first, and stands even if the rule refuses."""
    if run_id and (run := ctx.state.find(Run, run_id)):
        enforcing = CommandContext(ctx.state, SYSTEM, ctx.now)
        deadlines.enforce(enforcing, inheritance.catch_up(enforcing, run))
        if enforcing.drafts:
            _conclude(enforcing)
            save(enforcing)
    answer = rule(ctx)
    _conclude(ctx)
    save(ctx)
    return answer


def _conclude(ctx: CommandContext) -> None:
    """Worked out in one place, so that no rule can forget it."""
    changed = _changed_steps(ctx)
    if moved := undo.trees_that_moved(ctx, changed):
        for root in moved:
            undo.put_in_order(ctx, root)
        changed = _changed_steps(ctx)
    runs = {above.id: above for run_id in changed for above in ctx.state.lineage(ctx.state.run(run_id))}
    # Deepest first: whether a run has stopped depends on the runs below it.
    for run in sorted(runs.values(), key=lambda run: -len(run.ancestors)):
        seq = ctx.current(run).seq
        if inheritance.catch_up(ctx, run).seq > seq or run.id in changed:
            interruptions.review(ctx, ctx.current(run), changed[run.id])
            undo.review(ctx, ctx.current(run), changed[run.id])
            _withdraw_after_end(ctx, ctx.current(run))
            sleeping.review(ctx, ctx.current(run))
            obligations.review(ctx, ctx.current(run))
        pauses.review(ctx, ctx.current(run))
        escalations.review(ctx, ctx.current(run))
        if parent := _parent_to_wake(ctx, ctx.current(run)):
            ctx.record(parent, events.ChildUnblocked(run.id), SYSTEM)
    notifications.announce(ctx)


def _changed_steps(ctx: CommandContext) -> dict[str, set[str]]:
    """For each run that the command wrote to, the steps whose outcome may have changed."""
    changed: dict[str, set[str]] = defaultdict(set)
    for draft in ctx.drafts:
        kind, _, run_id = draft.stream.partition(":")
        if kind != "run" or isinstance(draft.data, events.RunErased):
            continue
        keys = changed[run_id]
        if isinstance(draft.data, _ABOUT_A_STEP):
            keys.add(draft.data.key)
        elif draft.type.startswith("approval."):
            keys.add(ctx.state.approval(draft.data.token).key)
    return changed


def _withdraw_after_end(ctx: CommandContext, run: Run) -> None:
    for key in run.pending if run.ending else ():
        step = ctx.step(run, key)
        if key not in run.undo_queue and not interruptions.awaits(run, step.tool):
            decisions.withdraw(ctx, run, step, "The run has ended.")


def _parent_to_wake(ctx: CommandContext, run: Run) -> Run | None:
    """No worker asks for a child that has no task of its own: it moves when its parent is run again."""
    if run.parent and run.task is None and run.claimable_since == ctx.now:
        return ctx.state.run(run.parent)
    return None
