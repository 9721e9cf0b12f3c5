"""Who did something and why, where only the journal keeps that."""

from collections.abc import Iterator
from typing import TypeVar

from approvals.domain import events
from approvals.domain.records import Approval, Escalation, Step
from approvals.models.replay import event_of
from audit import journal
from audit.models import Entry

E = TypeVar("E", bound=events.Event)


def settlements(step: Step) -> dict[str, tuple[Entry, events.StepSettled]]:
    """The latest of each attempt, by its id."""
    if not any(attempt.settled_as for attempt in step.attempts):
        return {}
    found = _oldest_first(step.run, events.StepSettled, step.seq)
    return {event.attempt: (entry, event) for entry, event in found if event.key == step.key}


def acknowledgement(escalation: Escalation) -> tuple[Entry, events.EscalationAcknowledged] | None:
    """Since it was last raised."""
    found = _oldest_first(escalation.run, events.EscalationAcknowledged) if escalation.status != "open" else ()
    its = [(entry, event) for entry, event in found if event.id == escalation.id and entry.time >= escalation.raised_at]
    return its[-1] if its else None


def withdrawal(approval: Approval) -> events.ApprovalWithdrawn | None:
    found = (
        _oldest_first(approval.run, events.ApprovalWithdrawn, approval.seq) if approval.status == "withdrawn" else ()
    )
    return next((event for _, event in found if event.token == approval.token), None)


def _oldest_first(run_id: str, kind: type[E], after: int = 0) -> Iterator[tuple[Entry, E]]:
    for entry in journal.read(f"run:{run_id}", after).filter(type=kind.TYPE).exclude(payload=None):
        if isinstance(event := event_of(entry), kind):
            yield entry, event
