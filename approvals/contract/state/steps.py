"""Steps, their attempts and their approvals."""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from msgspec import Struct

from approvals.contract.policy import Match
from approvals.contract.state.record import Record
from approvals.contract.state.totals import Counted

Outcome = Literal["done", "failed", "unknown", "not_run"]
Stage = Literal["waiting", "ready", "done", "failed", "denied"]
StepState = Literal["waiting", "ready", "in_flight", "unknown", "done", "failed", "denied"]
ApprovalStatus = Literal["pending", "approved", "denied", "steered", "answered", "expired", "withdrawn"]
OPEN_STATES = ("waiting", "ready", "in_flight", "unknown")
UNDO_PREFIX = "undo:"
NOBODY_DECIDED = "Nobody decided in time."
MOST_ATTEMPTS_IN_DOUBT = 3


class Call(Struct, frozen=True, kw_only=True):
    tool: str
    args: dict[str, Any]


class Question(Struct, frozen=True, kw_only=True):
    prompt: str
    schema: Any = None


class Proposal(Struct, frozen=True, kw_only=True):
    """What the first request for a step fixes: a call or a question, and how to treat it."""

    tool: str | None = None
    args: dict[str, Any] | None = None
    question: Question | None = None
    reason: str | None = None
    ask: bool = False
    retry_safe: bool = False
    once: Literal["agent"] | None = None


class Attempt(Struct, frozen=True, kw_only=True):
    """One grant. Its `outcome` is None while its lease is live."""

    id: str
    granted_at: datetime
    lease_seconds: int
    lease_expires_at: datetime
    outcome: Outcome | None = None
    reports: tuple[Outcome, ...] = ()
    settled_as: Outcome | None = None
    # The approval that was steered after this grant. Its arguments are the ones that this attempt got.
    steered_at: str | None = None


def acted_at(attempts: Iterable[Attempt]) -> datetime | None:
    """When the attempt that had the effect was granted. Its report may have come much later."""
    return next((attempt.granted_at for attempt in attempts if attempt.outcome == "done"), None)


class Denial(Struct, frozen=True, kw_only=True):
    by: Literal["person", "policy", "system"]
    reason: str


class Clearance(Struct, frozen=True, kw_only=True):
    """What people agreed to, kept so that it can be checked again at the moment of the grant.

    A rule's `reached` is here the most that its total may have come to by then.
    """

    rules: tuple[Match, ...]
    voters: tuple[str, ...]
    expires_at: datetime
    seq: int  # an edit after this entry voids it
    used: bool = False


class Step(Record, frozen=True, kw_only=True):
    KEY_FIELDS = ("run", "key")

    run: str
    key: str
    agent: str
    seq: int
    proposed_at: datetime
    proposal: Proposal
    acts_for: str | None = None
    steered_args: dict[str, Any] | None = None
    instruction: str | None = None
    # Where the step stands when no attempt says otherwise; `state` is the whole truth.
    stage: Stage = "ready"
    attempt: str | None = None
    attempts: tuple[Attempt, ...] = ()
    approval: str | None = None
    clearance: Clearance | None = None
    grants: tuple[str, ...] = ()  # the standing grants that it has used
    policy_versions: dict[str, int] = {}  # those behind its latest verdict
    counted: dict[str, Counted] = {}  # by bucket
    denial: Denial | None = None
    denied_under: str | None = None  # the user's prompt at which the agent heard of a person's denial
    result: Any = None
    error: Any = None
    done_seq: int | None = None
    done_at: datetime | None = None
    undo: Call | None = None
    undone: bool = False

    @property
    def tool(self) -> str | None:
        return self.proposal.tool

    @property
    def args(self) -> dict[str, Any] | None:
        return self.proposal.args if self.steered_args is None else self.steered_args

    @property
    def once(self) -> bool:
        return self.proposal.once is not None

    @property
    def is_undo(self) -> bool:
        return self.key.startswith(UNDO_PREFIX)

    @property
    def state(self) -> StepState:
        outcomes = {attempt.outcome for attempt in self.attempts}
        if "done" in outcomes:
            return "done"
        if None in outcomes:
            return "in_flight"
        return "unknown" if "unknown" in outcomes else self.stage

    @property
    def may_go_in_doubt(self) -> bool:
        """A receiver that never answers, or a tool that kills its process, must come to a person in the end."""
        in_doubt = sum(attempt.outcome == "unknown" for attempt in self.attempts)
        return self.proposal.retry_safe and in_doubt < MOST_ATTEMPTS_IN_DOUBT

    @property
    def possible_effects(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.outcome not in ("failed", "not_run")]

    def amount_in(self, bucket: str) -> Decimal:
        return self.counted[bucket].amount if bucket in self.counted else Decimal(0)

    @property
    def live_attempt(self) -> Attempt | None:
        return next((attempt for attempt in self.attempts if attempt.outcome is None), None)

    @property
    def granted_at(self) -> datetime | None:
        return self.attempts[-1].granted_at if self.attempts else None

    @property
    def acted_at(self) -> datetime:
        return acted_at(self.attempts) or self.proposed_at

    @property
    def idempotency_key(self) -> str:
        return hashlib.sha256(f"{self.run}\n{self.key}".encode()).hexdigest()[:32]

    def granted(self, attempt_id: str) -> Attempt | None:
        return next((attempt for attempt in self.attempts if attempt.id == attempt_id), None)


class Vote(Struct, frozen=True, kw_only=True):
    """With a `grant`, that standing grant cast it. `totals` are the figures that its voter saw, by `Match.id`."""

    person: str
    at: datetime
    reason: str
    grant: str | None = None
    totals: dict[str, Decimal] = {}


class Decision(Struct, frozen=True, kw_only=True):
    decision: Literal["approve", "deny", "steer", "answer"]
    reason: str
    args: dict[str, Any] | None = None
    instruction: str | None = None
    answer: Any = None
    totals: dict[str, Decimal] = {}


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
    def refused(self) -> bool:
        return self.decision is not None and self.status in ("denied", "steered") and self.decision.args is None

    @property
    def rule_names(self) -> list[str]:
        return [rule.name for rule in self.rules]

    @property
    def named_approvers(self) -> list[str]:
        return sorted({name for rule in self.rules for name in rule.approvers})

    @property
    def asks_controllers(self) -> bool:
        return any(not rule.approvers for rule in self.rules)

    @property
    def due_at(self) -> datetime:
        return min(self.escalates_at or self.expires_at, self.expires_at)
