"""Approvals, standing grants and escalations."""

from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from msgspec import Struct

from approvals.domain.base import Record
from approvals.domain.policy import Match
from approvals.domain.steps.records import Question

ApprovalStatus = Literal["pending", "approved", "denied", "steered", "answered", "expired", "withdrawn"]
Via = Literal["slack", "group"]  # other than by itself on its page, or over REST
Proof = Literal["passkey", "totp"]  # what its voter gave with a vote, in the same request


class Vote(Struct, frozen=True, kw_only=True):
    """With a `grant`, that standing grant cast it. `totals` are the figures that its voter saw, by `Match.id`."""

    person: str
    at: datetime
    reason: str
    grant: str | None = None
    confirms: bool = False  # its voter is the person whom the call is for
    totals: dict[str, Decimal] = {}
    proof: Proof | None = None


class Decision(Struct, frozen=True, kw_only=True):
    decision: Literal["approve", "deny", "steer", "answer"]
    reason: str
    args: dict[str, Any] | None = None
    instruction: str | None = None
    answer: Any = None
    totals: dict[str, Decimal] = {}
    via: Via | None = None
    proof: Proof | None = None


class Approval(Record, frozen=True, kw_only=True):
    KEY_FIELDS = ("token",)

    token: str
    run: str
    key: str
    seq: int
    tool: str | None
    args: dict[str, Any] | None
    question: Question | None
    reason: str | None
    rules: tuple[Match, ...]
    requested_at: datetime
    expires_at: datetime
    escalates_at: datetime | None
    escalation_level: int = 0
    votes: tuple[Vote, ...] = ()
    status: ApprovalStatus = "pending"
    decision: Decision | None = None
    decided_by: str | None = None
    closed_at: datetime | None = None

    @property
    def voters(self) -> tuple[str, ...]:
        """Those who voted in person. A standing grant's vote is looked up afresh whenever it matters."""
        return tuple(vote.person for vote in self.votes if vote.grant is None)

    @property
    def proven(self) -> tuple[str, ...]:
        """The voters who gave a passkey or an authenticator code."""
        return tuple(vote.person for vote in self.votes if vote.proof)

    @property
    def refused(self) -> bool:
        return self.decision is not None and self.status in ("denied", "steered") and self.decision.args is None

    @property
    def rule_names(self) -> list[str]:
        return [rule.name for rule in self.rules]

    @property
    def named_approvers(self) -> list[str]:
        return sorted({name for rule in self.rules for name in rule.approvers})

    @property
    def confirmer(self) -> str | None:
        """The person whom it is for, if a rule asks them to confirm it."""
        return next((rule.approvers[0] for rule in self.rules if rule.confirm), None)

    @property
    def asks_controllers(self) -> bool:
        return any(not rule.approvers for rule in self.rules)

    @property
    def due_at(self) -> datetime:
        return min(self.escalates_at or self.expires_at, self.expires_at)


GrantStatus = Literal["active", "used_up", "expired", "revoked"]


class GrantTerms(Struct, frozen=True, kw_only=True):
    key: str
    agent: str
    tool: str
    when: str
    max_uses: int
    expires_at: datetime
    reason: str
    acts_for: str | None = None  # only the calls made for this person
    project: str | None = None  # only those in this project


class Grant(Record, frozen=True, kw_only=True):
    KEY_FIELDS = ("id",)

    id: str
    seq: int
    author: str
    terms: GrantTerms
    created_at: datetime
    uses: int = 0
    revoked_at: datetime | None = None
    made_from: str | None = None  # the approval whose page its author was on
    reserved_for: tuple[str, ...] = ()  # approvals that each keep a use, for as long as they may need it

    @property
    def stream(self) -> str:
        return f"grant:{self.id}"

    @property
    def agent(self) -> str:
        return self.terms.agent

    @property
    def is_erased(self) -> bool:
        return not self.terms.key

    @property
    def usable_until(self) -> datetime | None:
        """None once it is revoked or used up."""
        return None if self.revoked_at or self.uses >= self.terms.max_uses else self.terms.expires_at

    def status(self, now: datetime) -> GrantStatus:
        if self.revoked_at:
            return "revoked"
        if self.usable_until is None:
            return "used_up"
        return "active" if now < self.usable_until else "expired"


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
    "total_nearly_spent",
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
