"""Steps, their attempts, and their part in totals."""

import hashlib
import re
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from msgspec import Struct

from approvals.domain.base import Record
from approvals.domain.policy import Effect, Match, digest


class Tally(Record, frozen=True, kw_only=True):
    """One step's part in one sum. Each carries the sum so far, so a window's total needs only its first and last.

    `bucket` is a digest of the agent, the rule's measure and the value of its `by`.
    """

    KEY_FIELDS = ("id",)

    id: str
    run: str
    bucket: str
    position: int
    until: datetime  # when it leaves the window
    amount: Decimal
    running: Decimal
    unreadable_until: datetime | None  # while the window holds an amount that could not be read
    superseded: bool = False  # a later tally stands for its step


class Counted(Struct, frozen=True, kw_only=True):
    """What a step has added to a bucket, and what the total then came to."""

    tally: str
    amount: Decimal
    reached: Decimal
    until: datetime


Outcome = Literal["done", "failed", "unknown", "not_run"]
Stage = Literal["waiting", "ready", "done", "failed", "denied"]
StepState = Literal["waiting", "ready", "in_flight", "unknown", "done", "failed", "denied"]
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
    directory: str | None = None
    links: dict[str, str] = {}  # where the symbolic links that the call names lead
    untracked: dict[str, bool] = {}  # files that a search could print, each with whether git ignores it
    trace: str | None = None  # the id of the OpenTelemetry trace that it was first asked for in


class OnceArgument(Record, frozen=True, kw_only=True):
    """One value that a `once` step is known by, so that the step can be found when its tool has other parameters."""

    KEY_FIELDS = ("run", "key", "digest")

    run: str
    key: str
    digest: str
    signature: str


def is_known_by_arguments(key: str, proposal: Proposal) -> bool:
    """Of a `once` step: whether its key is the one that a client makes from the tool and the arguments."""
    return proposal.once is not None and re.fullmatch(r"(?s).*#[0-9a-f]{32}", key) is not None


def signature_of(args: dict[str, Any]) -> str:
    return digest(*sorted(args))


def value_digests(agent: str, tool: str | None, args: dict[str, Any]) -> list[str]:
    """The first is of the tool alone."""
    return [digest(agent, tool), *dict.fromkeys(digest(agent, tool, _plain(value)) for value in args.values())]


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(value[name]) for name in sorted(value)}
    if isinstance(value, list):
        return [*map(_plain, value)]
    return (int(value) if value.is_integer() else float(value)) if isinstance(value, float) else value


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
    signed: bool = False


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
    proven: tuple[str, ...] = ()  # the voters who gave a passkey or an authenticator code


class Step(Record, frozen=True, kw_only=True):
    KEY_FIELDS = ("run", "key")

    run: str
    key: str
    agent: str
    seq: int
    proposed_at: datetime
    proposal: Proposal
    acts_for: str | None = None
    resembles: str | None = None  # a run with a `once` step that may be this call, from before a deploy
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
    would: Effect | None = None  # what the rules that were only being observed would have said
    counted: dict[str, Counted] = {}  # by bucket
    denial: Denial | None = None
    denied_under: str | None = None  # the user's prompt at which the agent heard of a person's denial
    result: Any = None
    error: Any = None
    failed_at: datetime | None = None  # of the latest report that it failed
    doubt_seq: int | None = None  # of the latest report that its outcome is unknown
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

    @property
    def counted_attempts(self) -> list[Attempt]:
        """A signed grant is for an agent whose word is not enough, so only a person takes one out of the totals."""
        effects = self.possible_effects
        return [one for one in self.attempts if one in effects or (one.signed and one.settled_as != "not_run")]

    def amount_in(self, bucket: str) -> Decimal:
        return self.counted[bucket].amount if bucket in self.counted else Decimal(0)

    @property
    def reversible(self) -> bool:
        return self.undo is not None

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
