"""What a run has promised, and who sees to it while the run cannot."""

import hashlib
from collections.abc import Sequence
from datetime import datetime

from approvals.contract import authority, escalations
from approvals.contract.refusals import Invalid
from approvals.contract.state import Obligation, Run
from approvals.contract.turn import Turn
from approvals.contract.world import World

MAX_OBLIGATIONS = 100


def require_valid(world: World, promised: Sequence[Obligation]) -> None:
    for index, obligation in enumerate(promised):
        if any(earlier.what == obligation.what for earlier in promised[:index]):
            raise Invalid(f"obligations.{index}.what", "An obligation is known by this, and another says the same.")
        if obligation.delegate and not authority.active(world, [obligation.delegate]):
            raise Invalid(f"obligations.{index}.delegate", "A delegate must be an active person.")


def require_covered(world: World, run: Run, promised: Sequence[Obligation], wake_by: datetime) -> None:
    """Whatever falls due during a sleep needs a delegate, also if the request for the sleep leaves it out."""

    def abandoned(obligation: Obligation) -> bool:
        delegates = authority.active(world, filter(None, [obligation.delegate]))
        return obligation.due is not None and obligation.due < wake_by and not delegates

    require_valid(world, promised)
    for index, obligation in enumerate(promised):
        if abandoned(obligation):
            raise Invalid(f"obligations.{index}.delegate", "This is due before the run wakes, so it needs a delegate.")
    restated = {obligation.what for obligation in promised}
    if len(restated | {obligation.what for obligation in run.obligations}) > MAX_OBLIGATIONS:
        raise Invalid("obligations", f"A run has at most {MAX_OBLIGATIONS}. Close some with a checkpoint.")
    for obligation in run.obligations:
        if obligation.what not in restated and abandoned(obligation):
            raise Invalid(
                "obligations",
                f'"{obligation.what[:100]}" is still open and is due before the run wakes. '
                "Give it a delegate, or close it with a checkpoint.",
            )


def subject_of(obligation: Obligation) -> str:
    return hashlib.sha256(obligation.what.encode()).hexdigest()[:16]


def review(turn: Turn, run: Run) -> None:
    """While the run cannot keep its promises, each is on its delegate's list, or else on the owner's."""
    why = _why_unattended(run)
    unattended = {subject_of(obligation): obligation for obligation in run.obligations} if why else {}
    for subject, obligation in unattended.items():
        due = f" It is due {obligation.due:%Y-%m-%d %H:%M} UTC." if obligation.due else ""
        delegates = authority.active(turn.world, filter(None, [obligation.delegate]))
        message = (
            f"The run {why}, and has promised: {obligation.what}{'' if obligation.what[-1] in '.!?' else '.'}{due}"
        )
        escalations.escalate(turn, run, "obligation", subject, message, delegates)
    for name in run.escalations:
        kind, _, subject = name.partition(":")
        if kind == "obligation" and subject not in unattended:
            escalations.resolve(turn, run, "obligation", subject)


def _why_unattended(run: Run) -> str | None:
    if run.ending:
        return {"aborted": "was aborted", "failed": "has failed"}.get(run.ending)
    return "is paused" if run.pauses else "is asleep" if run.dormancy else None
