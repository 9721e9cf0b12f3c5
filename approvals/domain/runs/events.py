"""The events of a run's life, and their fold."""

from datetime import datetime
from typing import Any, Literal

from msgspec import UNSET, UnsetType

from approvals.domain.approvals.escalation_events import (
    EscalationAcknowledged,
    EscalationRaised,
    EscalationResolved,
    NotificationQueued,
    NotificationSkipped,
)
from approvals.domain.approvals.records import topic
from approvals.domain.base import Event
from approvals.domain.records import Awaited, Checkpoint, Declaration, Escalation, Memo, Obligation, Ownership, Run
from approvals.domain.runs.changes import given, invite, unblock, unpause, worked_on
from approvals.domain.runs.records import Ending
from approvals.domain.state import State
from approvals.domain.steps.events import OnceAwaited, OnceMoved
from audit.format import Draft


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


def opened(run_id: str, entry: Draft) -> Run:
    event: RunOpened = entry.data
    return Run(
        id=run_id,
        seq=entry.seq,
        agent=event.agent,
        key=event.key,
        task=event.task,
        ancestors=event.ancestors,
        acts_for=event.acts_for,
        declared=event.declared,
        agent_tools=event.agent_tools,
        ownerships=(Ownership(person=event.owner, since=entry.time, how="configured"),),
        opened_at=entry.time,
        last_contact_at=entry.time,
        plan=event.plan,
        context=event.context,
    )


def fold_lifecycle(state: State, run: Run, entry: Draft) -> None:
    match event := entry.data:
        case MemoStored():
            state.put(Memo(run=run.id, key=event.key, seq=entry.seq, value=event.value))
            worked_on(state, run)
        case RunCheckpointed():
            state.put(Checkpoint(run=run.id, key=event.key, seq=entry.seq))
            state.change(run, revised_seq=entry.seq, **given(event, "plan", "context", "next", "obligations"))
            if event.next is not UNSET:
                state.change(run, next_at=entry.time)
            invite(state, run, (obligation.delegate for obligation in state.run(run.id).obligations))
            worked_on(state, run)
        case RunReleased():
            state.change(run, released=True, unblocked=event.unblocked, worker=None)
        case RunClaimed():
            state.change(run, worker=event.worker, claimed_seq=entry.seq, lost=False, not_back=False)
            worked_on(state, run)
        case RunLost():
            state.change(run, lost=True, worker=None)
        case RunFound():
            state.change(run, lost=False, not_back=False)
        case RunFinished():
            _end(state, state.change(run, result=event.result), entry, event.outcome)
        case RunAborted():
            _end(state, run, entry, "aborted")
        case OnceAwaited(key=key, first_run=first_run, state=step_state):
            awaited = Awaited(key=key, first_run=first_run, state=step_state, since=entry.time)
            state.change(run, awaited=(*_awaited_but(run, key), awaited))
        case OnceMoved():
            unblock(state, state.change(run, awaited=_awaited_but(run, event.key)), entry)
        case ChildOpened():
            state.change(run, children=run.children + 1, open_children=run.open_children + 1)
        case ChildUnblocked():
            unblock(state, run, entry)
        case ChildEnded():
            unblock(state, state.change(run, open_children=run.open_children - 1), entry)
        case EscalationRaised():
            state.find(Escalation, event.id)  # raising it again replaces the stored one
            state.put(
                Escalation(
                    id=event.id,
                    run=run.id,
                    kind=event.kind,
                    subject=event.subject,
                    message=event.message,
                    recipients=event.recipients,
                    raised_at=entry.time,
                )
            )
            state.change(run, escalations={**run.escalations, topic(event.kind, event.subject): event.id})
        case NotificationQueued() | NotificationSkipped():
            invite(state, run, event.stand_ins)
            if event.about == "escalation" and event.stand_ins:
                state.change(state.get(Escalation, event.subject), stand_ins=event.stand_ins)
        case EscalationAcknowledged():
            state.change(state.get(Escalation, event.id), status="acknowledged")
        case EscalationResolved():
            state.change(state.get(Escalation, event.id), status="resolved")
            state.change(run, escalations={t: id_ for t, id_ in run.escalations.items() if id_ != event.id})


def _end(state: State, run: Run, entry: Draft, ending: Ending) -> None:
    run = state.change(run, ending=ending, ended_at=entry.time, lost=False, not_back=False, awaited=())
    # An undo outlives its run, and so does a pause that holds it up.
    if not (run.undo_below or (run.undo_queue and run.pauses_on_undo)):
        unpause(state, run)


def _awaited_but(run: Run, key: str) -> tuple[Awaited, ...]:
    return tuple(awaited for awaited in run.awaited if awaited.key != key)
