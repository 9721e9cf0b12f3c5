"""A person's changes to a held run, and the agent's confirmation before it acts again."""

from msgspec import UNSET

from approvals.domain import events
from approvals.domain.approvals import decisions, escalations
from approvals.domain.context import CommandContext
from approvals.domain.control import interruptions, pauses
from approvals.domain.records import Run
from approvals.domain.refusals import Conflict, Invalid, RunEnded
from audit.jsontext import same


def edit(ctx: CommandContext, run: Run, edited: events.RunEdited, seq: int | None = None) -> None:
    if _is_resend(ctx, run, edited, seq):
        return
    if run.ending:
        raise RunEnded(run.ending)
    if not is_editable(run):
        raise Conflict(
            "not_held", "Only a run that has stopped, sleeps or waits for approval, can be edited. Pause it first."
        )
    if seq is not None and run.revised_seq > seq:
        raise Conflict("stale", "The plan or context changed after you last looked. Read it again.")
    ctx.record(run, edited)
    for key in run.pending:
        step = ctx.step(run, key)
        if not interruptions.awaits(run, step.tool):
            decisions.withdraw(ctx, run, step, "The run was edited, so the agent must ask again.")


def is_editable(run: Run) -> bool:
    return not run.ending and bool(run.stopped or run.pending or run.dormancy or run.unconfirmed_edits)


def _is_resend(ctx: CommandContext, run: Run, edited: events.RunEdited, seq: int | None) -> bool:
    """Someone who has seen their last edit, or whose plan has since been replaced, means it anew."""
    last = run.last_edit
    if last is None or (seq is not None and seq >= last.seq):
        return False
    if run.revised_seq > last.seq and (edited.plan, edited.context) != (UNSET, UNSET):
        return False
    pairs = [(getattr(last, name), getattr(edited, name)) for name in ("plan", "context", "instruction", "reason")]
    return last.by == ctx.actor.name and all(a is b if UNSET in (a, b) else same(a, b) for a, b in pairs)


def recheck(ctx: CommandContext, run: Run, seq: int, credentials: dict[str, bool]) -> None:
    if run.ending:
        raise RunEnded(run.ending)
    if max(run.hold_seq, run.edited_seq) > seq:
        raise Conflict("stale", "An edit or a hold is newer than this seq. Read the run and check again.")
    declared = run.declared.credentials
    if undeclared := [name for name in credentials if name not in declared]:
        raise Invalid("credentials", f"The run did not declare {', '.join(undeclared)}.")
    failed = [name for name, works in credentials.items() if not works]
    missing = [name for name in declared if name not in credentials]
    if missing and run.credentials_due and not failed:
        raise Invalid("credentials", f"Say whether each declared credential works. Missing: {', '.join(missing)}.")
    if failed or run.credentials_due or run.unconfirmed_edits:
        confirmed = () if failed else tuple(edit.seq for edit in run.unconfirmed_edits)
        run = ctx.record(run, events.RunRechecked(credentials, confirmed))
    if failed:
        message = f"These credentials no longer work: {', '.join(failed)}."
        pauses.pause_run(ctx, run, pauses.PauseOrder(message))
        ctx.record(run, events.PauseDelivered(None))
        escalations.escalate(ctx, run, "credentials_failed", "", message)
