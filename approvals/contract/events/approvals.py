"""Approvals."""

from datetime import datetime
from decimal import Decimal
from typing import Any

from approvals.contract.events.base import Event
from approvals.contract.policy import Match
from approvals.contract.state import Vote


class ApprovalRequested(Event, frozen=True):
    TYPE = "approval.requested"
    token: str
    key: str
    rules: tuple[Match, ...]
    policy_versions: dict[str, int]
    expires_at: datetime
    escalates_at: datetime | None
    votes: tuple[Vote, ...] = ()


class ApprovalVoted(Event, frozen=True):
    TYPE = "approval.voted"
    token: str
    reason: str
    totals: dict[str, Decimal] = {}


class ApprovalApproved(Event, frozen=True):
    """The vote that completed every quorum."""

    TYPE = "approval.approved"
    token: str
    reason: str
    totals: dict[str, Decimal] = {}


class ApprovalCovered(Event, frozen=True):
    """The `votes` of standing grants completed every quorum."""

    TYPE = "approval.covered"
    token: str
    votes: tuple[Vote, ...]


class ApprovalDenied(Event, frozen=True):
    TYPE = "approval.denied"
    token: str
    reason: str
    instruction: str | None


class ApprovalSteered(Event, frozen=True):
    """`rules` are those that the new arguments meet. With no `args`, the step is denied."""

    TYPE = "approval.steered"
    token: str
    reason: str
    instruction: str | None
    args: dict[str, Any] | None = None
    rules: tuple[Match, ...] = ()
    totals: dict[str, Decimal] = {}


class ApprovalAnswered(Event, frozen=True):
    TYPE = "approval.answered"
    token: str
    reason: str
    instruction: str | None
    answer: Any


class ApprovalEscalated(Event, frozen=True):
    TYPE = "approval.escalated"
    token: str
    level: int
    escalates_at: datetime | None


class ReminderPutOff(Event, frozen=True):
    """Its run is paused, or its agent has no working token."""

    TYPE = "approval.reminder_put_off"
    token: str
    escalates_at: datetime | None


class ApprovalExpired(Event, frozen=True):
    TYPE = "approval.expired"
    token: str


class ApprovalWithdrawn(Event, frozen=True):
    TYPE = "approval.withdrawn"
    token: str
    reason: str


class ApprovalVoided(Event, frozen=True):
    """It was decided, and no longer lets its step go. The step's next request asks again."""

    TYPE = "approval.voided"
    token: str
    reason: str
