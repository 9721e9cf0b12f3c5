"""Everything that can happen. An event's fields are its entry's `data`, and so are part of the stored format."""

from datetime import datetime
from typing import Any, ClassVar, Literal

from msgspec import UNSET, Struct, UnsetType

from approvals.contract.policy import Match
from approvals.contract.state import (
    AgentSettings,
    Call,
    Declaration,
    Denial,
    Destination,
    EscalationKind,
    Obligation,
    Outcome,
    PersonSettings,
    Proposal,
    Scope,
    SleepTerms,
    Vote,
)
from approvals.contract.state.sleeps import WokenBy

About = Literal["approval", "escalation"]
Closing = Literal["completed", "never_started", "failed", "denied", "unknown", "timed_out", "forced"]
TYPES: dict[str, type["Event"]] = {}


class Event(Struct, frozen=True):
    TYPE: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "TYPE" in vars(cls):
            TYPES[cls.TYPE] = cls


# People, agents and tokens


class PersonConfigured(Event, frozen=True):
    TYPE = "person.configured"
    settings: PersonSettings
    reason: str


class AgentConfigured(Event, frozen=True):
    TYPE = "agent.configured"
    settings: AgentSettings
    policy_version: int
    reason: str


class TokenCreated(Event, frozen=True):
    TYPE = "token.created"
    secret_sha256: str
    agent: str | None
    person: str | None
    acts_for: str | None
    scope: Scope
    expires_at: datetime | None
    reason: str


class TokenRevoked(Event, frozen=True):
    TYPE = "token.revoked"
    reason: str


class AgentPaused(Event, frozen=True):
    TYPE = "agent.paused"
    reason: str


class AgentResumed(Event, frozen=True):
    TYPE = "agent.resumed"
    reason: str


class PortalPaused(Event, frozen=True):
    TYPE = "portal.paused"
    reason: str


class PortalResumed(Event, frozen=True):
    TYPE = "portal.resumed"
    reason: str


# A run's life


class RunOpened(Event, frozen=True):
    TYPE = "run.opened"
    agent: str
    key: str
    task: str | None
    ancestors: tuple[str, ...]
    owner: str
    acts_for: str | None
    agent_tools: tuple[str, ...]
    declared: Declaration
    plan: list[Any]
    context: dict[str, Any]


class MemoStored(Event, frozen=True):
    TYPE = "memo.stored"
    key: str
    value: Any


class RunCheckpointed(Event, frozen=True):
    TYPE = "run.checkpointed"
    key: str
    plan: list[Any] | UnsetType = UNSET
    context: dict[str, Any] | UnsetType = UNSET
    next: Any = UNSET
    obligations: tuple[Obligation, ...] | UnsetType = UNSET


class RunReleased(Event, frozen=True):
    TYPE = "run.released"
    unblocked: bool


class RunClaimed(Event, frozen=True):
    TYPE = "run.claimed"
    worker: str


class RunLost(Event, frozen=True):
    TYPE = "run.lost"
    last_contact_at: datetime


class RunFound(Event, frozen=True):
    TYPE = "run.found"


class RunFinished(Event, frozen=True):
    TYPE = "run.finished"
    outcome: Literal["completed", "failed"]
    result: Any


class RunAborted(Event, frozen=True):
    TYPE = "run.aborted"
    source: str
    reason: str


class ChildOpened(Event, frozen=True):
    TYPE = "child.opened"
    child: str
    agent: str


class ChildUnblocked(Event, frozen=True):
    TYPE = "child.unblocked"
    child: str


class ChildEnded(Event, frozen=True):
    TYPE = "child.ended"
    child: str
    status: str


# Steps


class StepProposed(Event, frozen=True):
    TYPE = "step.proposed"
    key: str
    attempt: str | None
    proposal: Proposal
    acts_for: str | None = None


class StepReopened(Event, frozen=True):
    TYPE = "step.reopened"
    key: str
    attempt: str | None


class StepDeduplicated(Event, frozen=True):
    TYPE = "step.deduplicated"
    key: str
    tool: str | None
    first_run: str


class OnceAwaited(Event, frozen=True):
    TYPE = "once.awaited"
    key: str
    first_run: str
    state: str


class OnceMoved(Event, frozen=True):
    TYPE = "once.moved"
    key: str


class StepReassessed(Event, frozen=True):
    """A change to the configuration means that a waiting step will be denied when it is next asked for."""

    TYPE = "step.reassessed"
    key: str
    denial: str


class StepDenied(Event, frozen=True):
    TYPE = "step.denied"
    key: str
    attempt: str
    denial: Denial
    rules: tuple[Match, ...]
    policy_versions: dict[str, int]


class StepGranted(Event, frozen=True):
    TYPE = "step.granted"
    key: str
    attempt: str
    tool: str
    args: dict[str, Any]
    lease_seconds: int
    approval: str | None
    rules: tuple[Match, ...]
    policy_versions: dict[str, int]


class StepNewsDelivered(Event, frozen=True):
    TYPE = "step.delivered"
    key: str
    verdict: str


class LeaseRenewed(Event, frozen=True):
    TYPE = "lease.renewed"
    key: str
    attempt: str


class LeaseLapsed(Event, frozen=True):
    TYPE = "lease.lapsed"
    key: str
    attempt: str


class StepReported(Event, frozen=True):
    TYPE = "step.reported"
    key: str
    attempt: str
    outcome: Outcome
    result: Any = None
    error: Any = None
    undo: Call | None = None


class StepSettled(Event, frozen=True):
    TYPE = "step.settled"
    key: str
    attempt: str
    outcome: Literal["done", "not_run"]
    reason: str
    result: Any = None


# Approvals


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


class ApprovalApproved(Event, frozen=True):
    """The vote that completed every quorum."""

    TYPE = "approval.approved"
    token: str
    reason: str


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
    next_at: datetime | None


class ApprovalExpired(Event, frozen=True):
    TYPE = "approval.expired"
    token: str


class ApprovalWithdrawn(Event, frozen=True):
    TYPE = "approval.withdrawn"
    token: str
    reason: str


# Control


class PauseRequested(Event, frozen=True):
    TYPE = "pause.requested"
    source: str
    reason: str
    grace_until: datetime


class PauseDelivered(Event, frozen=True):
    """The agent was told. `before` is the step that it asked for, if that is how it learnt."""

    TYPE = "pause.delivered"
    before: dict[str, Any] | None


class RunStopped(Event, frozen=True):
    """The run itself has stopped, and some descendant has not."""

    TYPE = "run.stopped"


class RunPaused(Event, frozen=True):
    TYPE = "run.paused"


class RunResumed(Event, frozen=True):
    TYPE = "run.resumed"
    source: str
    reason: str


class RunEdited(Event, frozen=True):
    TYPE = "run.edited"
    reason: str
    plan: list[Any] | UnsetType = UNSET
    context: dict[str, Any] | UnsetType = UNSET
    instruction: str | UnsetType = UNSET


class RunRechecked(Event, frozen=True):
    TYPE = "run.rechecked"
    credentials: dict[str, bool]
    edits: tuple[int, ...]


class RunReassigned(Event, frozen=True):
    TYPE = "run.reassigned"
    owner: str
    votes: bool
    reason: str


class RunTakenOver(Event, frozen=True):
    TYPE = "run.taken_over"
    votes: bool
    reason: str


class InterruptionOpened(Event, frozen=True):
    """An opened prohibited interruption is known by its name and its `first` step."""

    TYPE = "prohibited_interruption.opened"
    name: str
    first: str


class InterruptionAdvanced(Event, frozen=True):
    TYPE = "prohibited_interruption.advanced"
    name: str
    first: str
    keys: tuple[str, ...]


class InterruptionClosed(Event, frozen=True):
    TYPE = "prohibited_interruption.closed"
    name: str
    first: str
    how: Closing


class UndoRequested(Event, frozen=True):
    TYPE = "undo.requested"
    reason: str
    queue: tuple[str, ...]
    irreversible: tuple[str, ...]


# Telling people


class EscalationRaised(Event, frozen=True):
    TYPE = "escalation.raised"
    id: str
    kind: EscalationKind
    subject: str
    message: str
    recipients: tuple[str, ...]


class EscalationAcknowledged(Event, frozen=True):
    TYPE = "escalation.acknowledged"
    id: str
    reason: str


class EscalationResolved(Event, frozen=True):
    TYPE = "escalation.resolved"
    id: str


class NotificationQueued(Event, frozen=True):
    """`subject` is the approval's token or the escalation's id. `stand_ins` are the delegates of those away."""

    TYPE = "notification.queued"
    about: About
    subject: str
    people: tuple[str, ...]
    stand_ins: tuple[str, ...]
    destinations: tuple[Destination, ...]


class NobodyToNotify(Event, frozen=True):
    """Nobody concerned has a destination, so only the portal's pages show it."""

    TYPE = "notification.skipped"
    about: About
    subject: str
    people: tuple[str, ...]
    stand_ins: tuple[str, ...]


# Dormancy


class SleepRequested(Event, frozen=True):
    """`obligations` are all that are open, those from before included."""

    TYPE = "sleep.requested"
    key: str
    terms: SleepTerms
    notes: Any
    obligations: tuple[Obligation, ...]


class SleepStarted(Event, frozen=True):
    TYPE = "sleep.started"
    key: str
    wake_by: datetime


class SleepRefused(Event, frozen=True):
    TYPE = "sleep.refused"
    key: str


class SleepEnded(Event, frozen=True):
    """`signal` is the key of the signal that ended it, and `reason` is a person's."""

    TYPE = "sleep.ended"
    key: str
    woken_by: WokenBy
    signal: str | None = None
    reason: str | None = None


class WakingDelivered(Event, frozen=True):
    """A process that had released the run learnt that it is awake, and so has it again."""

    TYPE = "sleep.delivered"
    key: str


class SignalReceived(Event, frozen=True):
    TYPE = "signal.received"
    key: str
    name: str
    data: Any = None
    reason: str | None = None


class BudgetExtended(Event, frozen=True):
    TYPE = "budget.extended"
    key: str
    reason: str
    count: int = 0
    seconds: int = 0
