"""The events of pauses, edits, prohibited interruptions and undos, and their fold."""

from datetime import datetime, timedelta
from typing import Any, Literal

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from approvals.domain.base import Event
from approvals.domain.records import Edit, OpenInterruption, Ownership, Pause, Run
from approvals.domain.runs.changes import end_hold, given, resumption, unblock, unpause, worked_on
from approvals.domain.state import State
from audit.format import Draft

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


def fold_control(state: State, run: Run, entry: Draft) -> None:
    match event := entry.data:
        case PauseRequested():
            pause = Pause(
                source=event.source,
                by=entry.actor,
                reason=event.reason,
                at=event.placed_at or entry.time,
                grace_until=event.grace_until,
                seq=entry.seq,
                force=event.force,
                source_seq=event.source_seq,
                reached_at=entry.time if event.source_seq else None,
            )
            standing = run.pauses if event.placed_at else _other_pauses(run, event.source)
            state.change(run, pauses=(*standing, pause), hold_seq=entry.seq)
            if run.stopped and (run.leases or run.children):
                # An undo may be in flight in a tree that had stopped, so it has to be seen to stop again.
                state.change(run, told_to_stop=True, stopped=not run.leases, frozen_seq=None)
        case PauseDelivered():
            state.change(run, told_to_stop=True, stopped_before=event.before)
        case RunStopped():
            state.change(run, stopped=True)
        case RunPaused():
            state.change(run, stopped=True, frozen_seq=entry.seq)
        case RunResumed():
            run = state.change(run, pauses=_other_pauses(run, event.source), **resumption(entry))
            if not run.pauses:
                unpause(state, run)
            end_hold(state, run, entry)
            unblock(state, run, entry)
        case RunEdited():
            _edit(state, run, entry, event)
        case RunRechecked():
            if all(event.credentials.values()):
                worked_on(state, state.change(run, credentials_due=False, unconfirmed_edits=()))
        case RunReassigned():
            _hand_over(state, run, entry, event.owner, "reassigned")
        case RunTakenOver():
            _hand_over(state, run, entry, entry.actor.name, "took_over")
        case InterruptionOpened():
            declared = next(d for d in run.declared.prohibited_interruptions if d.name == event.name)
            expires_at = entry.time + timedelta(seconds=declared.max_seconds)
            opened = OpenInterruption(
                name=event.name,
                tools=declared.tools,
                keys=(event.first_key,),
                expires_at=expires_at,
                edited_seq=run.edited_seq,
            )
            state.change(run, interruptions=(*run.interruptions, opened))
        case InterruptionAdvanced(name=name, first_key=first_key, keys=keys):
            advanced = (replace(i, keys=keys) if _is(i, name, first_key) else i for i in run.interruptions)
            state.change(run, interruptions=tuple(advanced))
        case InterruptionClosed(name=name, first_key=first_key):
            state.change(run, interruptions=tuple(i for i in run.interruptions if not _is(i, name, first_key)))
        case UndoRequested():
            run = state.change(run, undo_queue=event.queue, undo_seq=entry.seq)
            state.change(run, undo_passes=event.passes, undo_times=event.times)
            unblock(state, state.change(run, released=True, worker=None), entry)
        case UndoOrdered():
            state.change(run, undo_behind=event.behind)
            if not event.behind:
                unblock(state, state.change(run, released=True, worker=None), entry)
        case UndoBelow():
            state.change(run, undo_below=event.queued)


def _other_pauses(run: Run, source: str) -> tuple[Pause, ...]:
    return tuple(pause for pause in run.pauses if pause.source != source)


def _is(interruption: OpenInterruption, name: str, first_key: str) -> bool:
    return (interruption.name, interruption.keys[0]) == (name, first_key)


def _edit(state: State, run: Run, entry: Draft, event: RunEdited) -> None:
    changes = given(event, "plan", "context", "instruction")
    edit = Edit(seq=entry.seq, by=entry.actor.name, at=entry.time, reason=event.reason, **changes)
    state.change(
        run,
        instructions=run.instructions if event.instruction is UNSET else (*run.instructions, event.instruction),
        unconfirmed_edits=(*run.unconfirmed_edits, edit),
        last_edit=edit,
        undelivered=tuple(key for key in run.undelivered if key in run.undo_queue),  # it may never ask for them now
        revised_seq=entry.seq,
        **given(event, "plan", "context"),
    )
    unblock(state, run, entry)


def _hand_over(state: State, run: Run, entry: Draft, person: str, how: Literal["reassigned", "took_over"]) -> None:
    event = entry.data
    ownership = Ownership(
        person=person, since=entry.time, how=how, by=entry.actor.name, reason=event.reason, may_vote=event.may_vote
    )
    state.change(run, ownerships=(*run.ownerships, ownership))
