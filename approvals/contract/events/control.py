"""Control."""

from datetime import datetime
from typing import Any, Literal

from msgspec import UNSET, UnsetType

from approvals.contract.events.base import Event

Closing = Literal["completed", "never_started", "failed", "denied", "unknown", "timed_out", "forced"]


class PauseRequested(Event, frozen=True):
    """For a pause from above, `placed_at` and `source_seq` are the original's. With no `placed_at`, as 0.1.0 wrote
    it, it takes the place of any earlier pause from its source.
    """

    TYPE = "pause.requested"
    source: str
    reason: str
    grace_until: datetime
    placed_at: datetime | None = None
    source_seq: int = 0
    force: bool = False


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
    """`lifted` has the seq of each pause, if they were placed on this run."""

    TYPE = "run.resumed"
    source: str
    reason: str
    lifted: tuple[int, ...] = ()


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
    """`passes` are the pauses that do not hold it, and `times` say when each effect was granted."""

    TYPE = "undo.requested"
    reason: str
    queue: tuple[str, ...]
    irreversible: tuple[str, ...]
    passes: tuple[str, ...] | None = None
    times: dict[str, datetime] = {}


class UndoOrdered(Event, frozen=True):
    """Whether this run's next undo is `behind` that of a newer effect elsewhere in its tree."""

    TYPE = "undo.ordered"
    behind: bool


class UndoBelow(Event, frozen=True):
    """Whether any run under this one has undos `queued`."""

    TYPE = "undo.below"
    queued: bool
