"""A run: what its agent declared, what it stores, and the deadlines that follow from its state."""

from datetime import datetime, timedelta
from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

from approvals.domain.approvals.records import topic
from approvals.domain.base import Record
from approvals.domain.control.records import Pause, Resumption
from approvals.domain.dormancy.records import Dormancy, Obligation

TITLE_LENGTH = 200


class ProhibitedInterruption(Struct, frozen=True, kw_only=True):
    name: str
    tools: tuple[str, ...]
    reason: str
    max_seconds: int


class Declaration(Struct, frozen=True, kw_only=True):
    intent: str
    input: Any = None
    tools: tuple[str, ...] | None = None
    credentials: tuple[str, ...] = ()
    heartbeat_seconds: int = 300
    idle_seconds: int | None = None
    pause_points: tuple[str, ...] = ()
    prohibited_interruptions: tuple[ProhibitedInterruption, ...] = ()
    project: str | None = None  # the directory that it works in
    home: str | None = None  # what ~ stands for there


class Memo(Record, frozen=True, kw_only=True):
    KEY_FIELDS = ("run", "key")

    run: str
    key: str
    seq: int
    value: Any


class Checkpoint(Record, frozen=True, kw_only=True):
    """Remembers that a key was used, so that a replay cannot put old state back."""

    KEY_FIELDS = ("run", "key")

    run: str
    key: str
    seq: int


Ending = Literal["completed", "failed", "aborted"]
Status = Literal["completed", "failed", "aborted", "pausing", "paused", "dormant", "waiting", "running"]
MISSED_HEARTBEATS = 3
# Even with no grace, a run needs a moment to ask and be told.
LEAST_TIME_TO_STOP = timedelta(seconds=5)


class OpenInterruption(Struct, frozen=True, kw_only=True):
    """A prohibited interruption under way. `keys` are the steps granted so far, one for each tool.

    It keeps the approvals given since `edited_seq`, the run's latest edit when it opened.
    """

    name: str
    tools: tuple[str, ...]
    keys: tuple[str, ...]
    expires_at: datetime
    edited_seq: int

    @property
    def remaining(self) -> tuple[str, ...]:
        return self.tools[len(self.keys) :]


class Ownership(Struct, frozen=True, kw_only=True):
    person: str
    since: datetime
    how: Literal["configured", "reassigned", "took_over"]
    by: str | None = None
    reason: str | None = None
    may_vote: bool = True  # not for an administrator who only made themselves the owner


class Awaited(Struct, frozen=True, kw_only=True):
    """A step of another run that holds a `once` key which this run asked for, and its state at the time."""

    key: str
    first_run: str
    state: str
    since: datetime


class Edit(Struct, frozen=True, kw_only=True):
    seq: int
    by: str
    at: datetime
    reason: str
    plan: list[Any] | UnsetType = UNSET
    context: dict[str, Any] | UnsetType = UNSET
    instruction: str | UnsetType = UNSET


class Run(Record, frozen=True, kw_only=True):
    KEY_FIELDS = ("id",)

    id: str
    seq: int
    agent: str
    key: str
    task: str | None
    ancestors: tuple[str, ...]  # from the root down to the parent
    acts_for: str | None
    declared: Declaration
    agent_tools: tuple[str, ...]  # what the agent had at opening
    ownerships: tuple[Ownership, ...]
    opened_at: datetime

    plan: list[Any]
    context: dict[str, Any]
    next: Any = None
    next_at: datetime | None = None  # when the agent last said what is next
    obligations: tuple[Obligation, ...] = ()
    instructions: tuple[str, ...] = ()
    revised_seq: int = 0

    ending: Ending | None = None
    ended_at: datetime | None = None
    result: Any = None

    # Summaries of the steps and children, so that no command has to load them all.
    leases: dict[str, datetime] = {}
    pending: dict[str, datetime] = {}
    unknown: tuple[str, ...] = ()
    undelivered: tuple[str, ...] = ()  # steps with news that the agent has not yet asked for
    awaited: tuple[Awaited, ...] = ()
    children: int = 0
    open_children: int = 0
    escalations: dict[str, str] = {}  # open ones: topic to id

    pauses: tuple[Pause, ...] = ()
    resumed: Resumption | None = None
    told_to_stop: bool = False
    stopped: bool = False
    frozen_seq: int | None = None  # set once its descendants have stopped too
    stopped_before: dict[str, Any] | None = None  # the step that it asked for when it was told
    interruptions: tuple[OpenInterruption, ...] = ()
    undo_queue: tuple[str, ...] = ()
    undo_seq: int = 0
    undo_passes: tuple[str, ...] | None = None  # the pauses that do not hold it, by `Pause.id`
    undo_times: dict[str, datetime] = {}  # when each queued undo's effect was granted
    undo_behind: bool = False  # another run of the tree has a newer effect to undo first
    undo_below: bool = False  # a run under this one has undos queued

    dormancy: Dormancy | None = None
    not_back: bool = False  # silent since it last woke
    safety_contact: str | None = None  # of the present or the latest sleep
    signals: dict[str, str] = {}  # those that no sleep has used: key to name
    guests: tuple[str, ...] = ()  # safety contacts, delegates and stand-ins, who may see the run

    unconfirmed_edits: tuple[Edit, ...] = ()
    last_edit: Edit | None = None
    credentials_due: bool = False
    hold_seq: int = 0  # the latest start or end of a hold
    hold_ended_at: datetime | None = None

    released: bool = False
    unblocked: bool = False  # something has let it move since it was released
    unblocked_seq: int = 0
    worker: str | None = None
    claimed_seq: int = 0
    claimable_since: datetime | None = None
    lost: bool = False
    # The one field that is not folded from the journal, which heartbeats would otherwise flood.
    last_contact_at: datetime

    @property
    def stream(self) -> str:
        return f"run:{self.id}"

    @property
    def root(self) -> str:
        return self.ancestors[0] if self.ancestors else self.id

    @property
    def parent(self) -> str | None:
        return self.ancestors[-1] if self.ancestors else None

    @property
    def owner(self) -> str:
        return self.ownerships[-1].person

    @property
    def former_owners(self) -> list[str]:
        return [ownership.person for ownership in self.ownerships[:-1]]

    @property
    def edited_seq(self) -> int:
        return self.last_edit.seq if self.last_edit else 0

    @property
    def title(self) -> str:
        """The start of its intent, as a text column can hold it."""
        return self.declared.intent[:TITLE_LENGTH].replace("\x00", " ")

    @property
    def project(self) -> str | None:
        return self.declared.project

    @property
    def owner_may_vote(self) -> bool:
        return self.ownerships[-1].may_vote

    @property
    def taken_over(self) -> bool:
        return self.ownerships[-1].how == "took_over"

    @property
    def status(self) -> Status:
        if self.ending:
            return self.ending
        if self.pauses:
            return "paused" if self.frozen_seq else "pausing"
        if self.dormancy:
            return "dormant"
        return "waiting" if self.pending else "running"

    @property
    def liveness(self) -> Literal["ok", "lost"]:
        return "lost" if self.lost else "ok"

    @property
    def in_flight(self) -> bool:
        return bool(self.leases or self.interruptions)

    @property
    def active(self) -> bool:
        """Whether it could still have an effect. An ended run can, by what is in flight or by an undo."""
        return not self.ending or self.in_flight or self.undo_under_way

    @property
    def unstopped(self) -> bool:
        """Whether it was told to pause or end, and is still going."""
        return self.in_flight if self.ending else bool(self.pauses) and not self.stopped

    @property
    def own_pauses(self) -> tuple[Pause, ...]:
        return tuple(pause for pause in self.pauses if pause.source == self.stream)

    @property
    def pauses_on_undo(self) -> tuple[Pause, ...]:
        if self.undo_passes is None:  # an undo that 0.1.0 queued passes every pause before it
            return tuple(pause for pause in self.pauses if pause.seq > self.undo_seq)
        return tuple(pause for pause in self.pauses if pause.id not in self.undo_passes)

    @property
    def undo_under_way(self) -> bool:
        return bool(self.undo_queue) or self.undo_below

    @property
    def undoing(self) -> bool:
        return bool(self.undo_queue) and not self.undo_behind and not self.pauses_on_undo

    @property
    def may_act(self) -> bool:
        return not (self.ending or self.stopped or self.dormancy) or bool(self.interruptions) or self.undoing

    @property
    def silence_allowed(self) -> timedelta:
        return timedelta(seconds=MISSED_HEARTBEATS * self.declared.heartbeat_seconds)

    @property
    def silent_since(self) -> datetime:
        return max(self.last_contact_at, self.hold_ended_at or self.last_contact_at)

    @property
    def idle_at(self) -> datetime | None:
        """When a conversation, which nobody finishes, counts as over."""
        busy = self.in_flight or self.pending or self.open_children or self.pauses or self.dormancy
        if self.ending or busy or not self.declared.idle_seconds:
            return None
        return self.silent_since + timedelta(seconds=self.declared.idle_seconds)

    @property
    def lost_at(self) -> datetime | None:
        if self.lost:
            return None
        if self.dormancy and self.dormancy.heartbeat_seconds:
            return self.last_contact_at + timedelta(seconds=MISSED_HEARTBEATS * self.dormancy.heartbeat_seconds)
        if self.declared.idle_seconds and not self.not_back:
            return None
        waiting = self.undo_queue[0] in self.pending if self.undoing else bool(self.pending)
        # A worker that took the run for one decision must act on it, though others are still pending.
        excused = waiting and not (self.worker and self.undelivered)
        if not self.may_act or ((excused or self.released) and not self.not_back):
            return None
        return self.silent_since + self.silence_allowed

    @property
    def stop_overdue_at(self) -> datetime | None:
        """When a pause that has not taken hold is reported. The topmost run that it reached speaks for its tree."""
        if self.frozen_seq or topic("not_stopping") in self.escalations:
            return None
        own = [p for p in self.pauses if not self.ancestors or p.source in (self.stream, f"agent:{self.agent}")]
        return min((max(p.grace_until, (p.reached_at or p.at) + LEAST_TIME_TO_STOP) for p in own), default=None)

    @property
    def unclaimed_at(self) -> datetime | None:
        if not self.claimable_since or self.lost or topic("unclaimed") in self.escalations:
            return None
        return self.claimable_since + self.silence_allowed

    @property
    def unused_key(self) -> Awaited | None:
        """The run that holds it may never ask for its step again, and may even be waiting for this one."""
        return next((awaited for awaited in self.awaited if awaited.state == "ready"), None)

    @property
    def key_overdue_at(self) -> datetime | None:
        if not self.awaited or self.pauses or topic("once_key_unused") in self.escalations:
            return None
        return self.unused_key.since + self.silence_allowed if self.unused_key else None

    @property
    def due_at(self) -> datetime | None:
        """The earliest of its deadlines."""
        deadlines = [
            self.lost_at,
            self.idle_at,
            self.unclaimed_at,
            self.key_overdue_at,
            self.stop_overdue_at,
            self.dormancy.wake_by if self.dormancy else None,
            *self.leases.values(),
            *self.pending.values(),
            *(interruption.expires_at for interruption in self.interruptions),
        ]
        return min(filter(None, deadlines), default=None)
