"""What people were told needs them."""

from datetime import datetime
from typing import Literal

from approvals.contract.state.record import Record

EscalationKind = Literal[
    "unanswered",
    "unknown_outcome",
    "contradiction",
    "lost",
    "unclaimed",
    "paused_by_agent",
    "credentials_failed",
    "interrupted",
    "not_undone",
    "not_stopping",
    "budget_spent",
    "obligation",
    "quorum_unreachable",
    "once_key_unused",
    "sleep_refused",
    "handed_over",
]
# The subject of these is a step's key.
ABOUT_A_STEP = ("unanswered", "quorum_unreachable", "unknown_outcome", "contradiction", "interrupted", "not_undone")


class Escalation(Record, frozen=True, kw_only=True):
    KEY_FIELDS = ("id",)

    id: str
    run: str
    kind: EscalationKind
    subject: str
    message: str
    recipients: tuple[str, ...]
    stand_ins: tuple[str, ...] = ()
    raised_at: datetime
    status: Literal["open", "acknowledged", "resolved"] = "open"

    @property
    def addressees(self) -> tuple[str, ...]:
        return (*self.recipients, *self.stand_ins)


def topic(kind: EscalationKind, subject: str = "") -> str:
    """A run has at most one open escalation on each."""
    return f"{kind}:{subject}"
