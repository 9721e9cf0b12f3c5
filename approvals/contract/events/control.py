"""Control."""

from datetime import datetime
from typing import Any, Literal

from msgspec import UNSET, UnsetType

from approvals.contract.events.base import Event

Closing = Literal["completed", "never_started", "failed", "denied", "unknown", "timed_out", "forced"]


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
    may_vote: bool
    reason: str


class RunTakenOver(Event, frozen=True):
    TYPE = "run.taken_over"
    may_vote: bool
    reason: str


class InterruptionOpened(Event, frozen=True):
    """An opened prohibited interruption is known by its name and the key of its first step."""

    TYPE = "prohibited_interruption.opened"
    name: str
    first_key: str


class InterruptionAdvanced(Event, frozen=True):
    TYPE = "prohibited_interruption.advanced"
    name: str
    first_key: str
    keys: tuple[str, ...]


class InterruptionClosed(Event, frozen=True):
    TYPE = "prohibited_interruption.closed"
    name: str
    first_key: str
    how: Closing


class UndoRequested(Event, frozen=True):
    TYPE = "undo.requested"
    reason: str
    queue: tuple[str, ...]
    irreversible: tuple[str, ...]
