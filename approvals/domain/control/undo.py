"""Reversing what a tree of runs has done, newest first and once each."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from msgspec import Struct

from approvals.domain import events, policy
from approvals.domain.approvals import escalations
from approvals.domain.context import SYSTEM, CommandContext
from approvals.domain.control import inheritance, pauses
from approvals.domain.records import Pause, Proposal, Run, Step
from approvals.domain.refusals import Conflict
from approvals.domain.state import State
from approvals.domain.steps.records import UNDO_PREFIX

# Whether the person undoing could lift the pauses placed on this run.
MayResume = Callable[[Run], bool]


class UndoOrder(Struct, frozen=True):
    """`retry` also queues the undos that failed or were denied before.

    What the person saw: `seq` is the run's, and `seen` is the `fingerprint` of its whole tree.
    """

    reason: str
    retry: bool = False
    seq: int | None = None
    seen: str | None = None


def request_undo(ctx: CommandContext, top: Run, order: UndoOrder, may_resume: MayResume) -> None:
    state, seq = ctx.state, order.seq
    tree = [inheritance.catch_up(ctx, run) for run in (top, *state.descendants(top))]
    if refusal := why_not_undo(tree):
        raise refusal
    standing = standing_effects(state.steps_of_tree(top, state="done"))
    effects: dict[str, list[Step]] = defaultdict(list)
    for step in standing:
        effects[step.run].append(step)
    has_unseen_effect = seq is not None and _newest(effects[top.id]) > seq
    if has_unseen_effect or order.seen not in (None, fingerprint(tree, [(s.run, s.key) for s in standing])):
        raise Conflict("stale", "Its effects or pauses changed after you last looked. Read the list again.")
    # The failures that were seen before the latest undo have had their retry.
    retry = order.retry and (seq is None or seq >= top.undo_seq)
    queues = {run.id: [step for step in effects[run.id] if _prepare(ctx, run, step, retry)] for run in tree}
    has_news = any(_newest(effects[r.id]) > r.undo_seq or _keys(queues[r.id]) != r.undo_queue for r in tree)

    held = can_overrule(state, top, may_resume)
    # Only someone who has seen the pause on an undo may overrule it. A request sent again has not.
    overrules = held and seq is not None and all(pause.seq <= seq for pause in top.pauses_on_undo)
    if not (has_news or overrules):
        return
    seen = top.undo_seq if seq is None and retry and top.undo_seq else seq
    if (held and not overrules) or (seen is not None and any(pause.seq > seen for pause in top.pauses_on_undo)):
        raise Conflict("stale", "It was paused after you last looked. Read why, and send the run's seq.")

    if not top.ending and not top.own_pauses and any(queues.values()):
        # Or it would go on, from effects that are gone, as soon as the pause above it was lifted.
        pauses.pause_run(ctx, top, pauses.PauseOrder(order.reason))
    for run in map(ctx.current, tree):
        if run.id == top.id or effects[run.id] or run.unknown:
            passes = passed_pauses(state, top, run, may_resume)
            _queue(ctx, run, order.reason, queues[run.id], [s.key for s in effects[run.id] if s.undo is None], passes)


def why_not_undo(tree: list[Run]) -> Conflict | None:
    """`tree` starts with its top."""
    if not (tree[0].ending or tree[0].stopped):
        return Conflict("not_held", "Only a run that is paused or has ended can be undone. Pause it first.")
    for run in tree:
        if run.interruptions or any(not key.startswith(UNDO_PREFIX) for key in run.leases):
            return Conflict("in_flight", "Something is still in flight. Undo once it has reported.")
        if not (run.ending or run.stopped):
            return Conflict("in_flight", "A run under this one has not stopped yet. Undo once it has.")
    return None


def can_overrule(state: State, run: Run, may_resume: MayResume) -> bool:
    """Whether its undo is held by a pause that another undo by this person would pass."""
    is_queued = run.undo_seq > 0 and run.undo_under_way
    return is_queued and any(_may_lift(state, pause, may_resume) for pause in run.pauses_on_undo)


def fingerprint(tree: Iterable[Run], standing: Iterable[tuple[str, str]]) -> str:
    """`standing` are the run and the key of each effect."""
    placed = sorted(pause.id for run in tree for pause in run.own_pauses)
    return policy.digest(placed, sorted(standing))


def passed_pauses(state: State, top: Run, run: Run, may_resume: MayResume) -> set[str]:
    """Those placed on the run or on one above it that this person could lift. One on an agent always holds."""
    passed = {pause.id for pause in run.pauses if _may_lift(state, pause, may_resume)}
    for above in state.lineage(run)[1:]:  # an ended run has no copies until its undo is queued
        passed |= {pause.id for pause in above.own_pauses if may_resume(above)}
    # A pause that was placed below the top, to hold an undo there, is overruled only there.
    sources_below = {above.stream for above in state.lineage(run) if top.id in above.ancestors}
    if not run.undo_queue:
        return passed
    holding = {pause.id for pause in run.pauses_on_undo if pause.source in sources_below}
    return (passed - holding) | set(run.undo_passes or ())  # what someone else let it pass, it still passes


def standing_effects(steps: list[Step]) -> list[Step]:
    """The done steps that nothing has reversed, newest first."""
    effects = [s for s in steps if s.state == "done" and s.tool and not s.is_undo and not s.undone]
    return sorted(effects, key=lambda step: (step.acted_at, step.done_seq or 0), reverse=True)


def trees_that_moved(ctx: CommandContext, changed_steps: Mapping[str, set[str]]) -> list[str]:
    """The roots of those in which this command queued an undo, or may have finished one."""
    requested = {draft.stream for draft in ctx.drafts if isinstance(draft.data, events.UndoRequested)}
    runs = (run for run in map(ctx.state.run, changed_steps) if run.undo_seq and (run.parent or run.children))
    moved = (r for r in runs if r.stream in requested or any(k.startswith(UNDO_PREFIX) for k in changed_steps[r.id]))
    return list(dict.fromkeys(run.root for run in moved))


def put_in_order(ctx: CommandContext, root: str) -> None:
    """Give the turn to the run with the newest effect to undo, and keep the runs above open to a pause meanwhile."""
    runs = ctx.state.runs_with_undos(root)
    times = {r.id: r.undo_times[r.undo_queue[0]] for r in runs if r.undo_queue and r.undo_queue[0] in r.undo_times}
    first = max(times, key=lambda run_id: (times[run_id], run_id), default=None)
    for run in (run for run in runs if run.id in times and run.undo_behind == (run.id == first)):
        ctx.record(run, events.UndoOrdered(behind=run.id != first), SYSTEM)
    above = {ancestor for run in runs if run.undo_queue for ancestor in run.ancestors}
    for run_id in sorted(above ^ {run.id for run in runs if run.undo_below}):
        ctx.record(ctx.state.run(run_id), events.UndoBelow(queued=run_id in above), SYSTEM)


def _may_lift(state: State, pause: Pause, may_resume: MayResume) -> bool:
    kind, _, name = pause.source.partition(":")
    return kind == "run" and may_resume(state.run(name))


def _newest(effects: list[Step]) -> int:
    return max((step.done_seq or 0 for step in effects), default=0)


def _keys(effects: list[Step]) -> tuple[str, ...]:
    return tuple(UNDO_PREFIX + step.key for step in effects)


def _queue(
    ctx: CommandContext, run: Run, reason: str, effects: list[Step], irreversible: list[str], passes: set[str]
) -> None:
    times = {UNDO_PREFIX + step.key: step.acted_at for step in effects}
    ctx.record(run, events.UndoRequested(reason, tuple(times), tuple(irreversible), tuple(sorted(passes)), times))
    for step in effects:
        escalations.resolve(ctx, run, "not_undone", step.key)
    for key in irreversible:
        escalations.escalate(ctx, run, "not_undone", key, "The agent gave no way to undo this step.")


def _prepare(ctx: CommandContext, run: Run, step: Step, retry: bool) -> bool:
    """Whether the step's undo is still to be run."""
    if step.undo is None:
        return False
    key = UNDO_PREFIX + step.key
    existing = ctx.state.find(Step, run.id, key)
    if existing is None:
        ctx.record(run, events.StepProposed(key, None, Proposal(tool=step.undo.tool, args=step.undo.args)))
    elif existing.state in ("failed", "denied"):
        if not retry:
            return False
        ctx.record(run, events.StepReopened(key, None))
    return True


def review(ctx: CommandContext, run: Run, changed_keys: set[str]) -> None:
    """What an undo has failed to reverse, or came too early for, goes on the owner's list."""
    for step in (ctx.step(run, key) for key in sorted(changed_keys) if run.undo_seq):
        original = step.key.removeprefix(UNDO_PREFIX)
        if step.is_undo and step.state in ("failed", "denied"):
            verb = "failed" if step.state == "failed" else "was denied"
            escalations.escalate(ctx, run, "not_undone", original, f"The undo of this step {verb}.")
        elif step.is_undo and step.state == "done":
            escalations.resolve(ctx, run, "not_undone", original)
        elif (
            standing_effects([step]) and (run.ending or run.stopped) and step.seq < run.undo_seq < (step.done_seq or 0)
        ):
            message = "This step turned out to be done after the undo was requested. Undo again to include it."
            escalations.escalate(ctx, run, "not_undone", original, message)
