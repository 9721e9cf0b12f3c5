"""Steps."""

from typing import Any, Literal

from approvals.contract.events.base import Event
from approvals.contract.policy import Match
from approvals.contract.state import Call, Counted, Denial, Outcome, Proposal, Tally, Vote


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
    denial: Denial


class StepDenied(Event, frozen=True):
    """By policy, unless it `repeats` the step with that key, which a person denied."""

    TYPE = "step.denied"
    key: str
    attempt: str
    denial: Denial
    rules: tuple[Match, ...]
    policy_versions: dict[str, int]
    repeats: str | None = None
    prompt: str | None = None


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
    votes: tuple[Vote, ...] = ()  # those of standing grants


class StepCounted(Event, frozen=True):
    """A step's part in totals: at its grant, when a `total` rule was added, or as a report changed it."""

    TYPE = "step.counted"
    key: str
    tallies: tuple[Tally, ...]
    counted: dict[str, Counted]


class VoteVoided(Event, frozen=True):
    TYPE = "vote.voided"
    key: str
    person: str


class StepDelivered(Event, frozen=True):
    TYPE = "step.delivered"
    key: str
    verdict: str
    prompt: str | None = None  # with a denial: the user's prompt at the time, or "" if the agent names none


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
