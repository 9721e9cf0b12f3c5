"""What a run has promised, and who sees to it while the run cannot."""

import hashlib
from collections.abc import Sequence
from datetime import datetime

from approvals.domain.approvals import authority, escalations
from approvals.domain.context import CommandContext
from approvals.domain.records import Obligation, Person, Run
from approvals.domain.refusals import Invalid
from approvals.domain.state import State

MAX_OBLIGATIONS = 100


def merged(run: Run, promised: Sequence[Obligation]) -> tuple[Obligation, ...]:
    """Leaving an obligation out of a sleep does not close it."""
    return tuple({obligation.what: obligation for obligation in (*run.obligations, *promised)}.values())


def require_valid(state: State, promised: Sequence[Obligation], wake_by: datetime | None, run: Run) -> None:
    """For those in a request. `wake_by` is the end of the sleep that they fall in, if any."""
    for index, obligation in enumerate(promised):
        if any(earlier.what == obligation.what for earlier in promised[:index]):
            raise Invalid(f"obligations.{index}.what", "An obligation is known by this, and another says the same.")
        if obligation.delegate and not could_have_named(state, run, obligation.delegate):
            raise Invalid(f"obligations.{index}.delegate", "A delegate must be an active person.")
        if wake_by and _is_due(obligation, wake_by) and not obligation.delegate:
            raise Invalid(f"obligations.{index}.delegate", "This is due before the run wakes, so it needs a delegate.")


def could_have_named(state: State, run: Run, username: str) -> bool:
    """The person is active, or may have been until the run was held. A wait must not make a request invalid."""
    return bool(state.find(Person, username) if was_held(run) else authority.active(state, [username]))


def was_held(run: Run) -> bool:
    return bool(run.pauses or run.hold_ended_at)


def require_covered(state: State, still_open: Sequence[Obligation], wake_by: datetime, run: Run) -> None:
    if len(still_open) > MAX_OBLIGATIONS:
        raise Invalid("obligations", f"A run has at most {MAX_OBLIGATIONS}. Close some with a checkpoint.")
    for obligation in still_open:
        if _is_due(obligation, wake_by) and not could_have_named(state, run, obligation.delegate or ""):
            raise Invalid(
                "obligations",
                f'"{obligation.what[:100]}" is still open and is due before the run wakes. '
                "Send a checkpoint that gives it a delegate or closes it.",
            )


def first_abandoned(state: State, still_open: Sequence[Obligation], wake_by: datetime) -> Obligation | None:
    return next((one for one in still_open if _is_due(one, wake_by) and not _delegates(state, one)), None)


def _is_due(obligation: Obligation, wake_by: datetime) -> bool:
    return obligation.due is not None and obligation.due < wake_by


def _delegates(state: State, obligation: Obligation) -> list[str]:
    return authority.active(state, filter(None, [obligation.delegate]))


def subject_of(obligation: Obligation) -> str:
    return hashlib.sha256(obligation.what.encode()).hexdigest()[:16]


def review(ctx: CommandContext, run: Run) -> None:
    """While the run cannot keep its promises, each is on its delegate's list, or else on the owner's."""
    why = _why_unattended(run)
    unattended = {subject_of(obligation): obligation for obligation in run.obligations} if why else {}
    for subject, obligation in unattended.items():
        due = f", due {obligation.due:%Y-%m-%d %H:%M} UTC" if obligation.due else ""
        message = f'The run {why} what it promised{due}: "{obligation.what}".'
        escalations.escalate(ctx, run, "obligation", subject, message, _delegates(ctx.state, obligation))
    for name in run.escalations:
        kind, _, subject = name.partition(":")
        if kind == "obligation" and subject not in unattended:
            escalations.resolve(ctx, run, "obligation", subject)


def _why_unattended(run: Run) -> str | None:
    if run.ending:
        return {"aborted": "was aborted, and will not see to", "failed": "has failed, and will not see to"}.get(
            run.ending
        )
    # One wording for them all, so that nobody is told again as the run goes from one to another.
    return "cannot for now see to" if run.pauses or run.dormancy or run.not_back or run.lost else None
