"""What became of a yes: whether the step that people approved will really run."""

from django.utils import timezone

from approvals.domain.records import Approval, Step
from approvals.domain.state import State
from approvals.domain.steps import gate


def obstacle_to(state: State, step: Step) -> str | None:
    """Why a step that is `ready` would not go if its agent asked now."""
    match gate.obstacle(state, step, timezone.now()) if step.state == "ready" else None:
        case gate.Obstacle(kind="ended"):
            return "It will not run: the run has ended."
        case gate.Obstacle(kind="denied", denial=denial):
            return f"It will not run under today's policy. {denial}"
        case gate.Obstacle(kind="asks"):
            return "It will not run until a person approves it anew." if step.approval else "It will need an approval."
    return None


def status_of(state: State, approval: Approval, step: Step) -> str:
    """Its status, or `lapsed` for a yes that was never used and no longer lets the step go."""
    if approval.status != "approved" or approval.closed_at is None:
        return approval.status
    replaced_at = state.approval_of(step).requested_at if step.approval not in (None, approval.token) else None
    since = (attempt for attempt in step.attempts if attempt.granted_at >= approval.closed_at)
    if any(replaced_at is None or attempt.granted_at <= replaced_at for attempt in since):
        return "approved"
    stands = (
        step.approval == approval.token
        and step.state == "ready"
        and not obstacle_to(state, state.get(Step, *step.identity))
    )
    return "approved" if stands else "lapsed"
