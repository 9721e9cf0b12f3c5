"""The events of sleeps, signals and budgets, and their fold."""

from datetime import datetime
from typing import Any

from msgspec.structs import asdict

from approvals.domain.base import Event
from approvals.domain.dormancy.records import WokenBy
from approvals.domain.records import Dormancy, Extension, Obligation, Run, Signal, Sleep, SleepTerms
from approvals.domain.runs.changes import end_hold, invite, unblock, worked_on
from approvals.domain.state import State
from audit.format import Draft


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


class SleepEscalated(Event, frozen=True):
    """With no `objection`, the budget does not cover it."""

    TYPE = "sleep.escalated"
    key: str
    objection: str | None = None


class SleepEnded(Event, frozen=True):
    """`signal` is the key of the signal that ended it, and `reason` is a person's."""

    TYPE = "sleep.ended"
    key: str
    woken_by: WokenBy
    signal: str | None = None
    reason: str | None = None


class SleepDelivered(Event, frozen=True):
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


def fold_sleeps(state: State, run: Run, entry: Draft) -> None:
    match event := entry.data:
        case SleepRequested():
            state.put(
                Sleep(
                    run=run.id,
                    key=event.key,
                    agent=run.agent,
                    seq=entry.seq,
                    terms=event.terms,
                    notes=event.notes,
                    obligations=event.obligations,
                    state="requested",
                )
            )
            run = state.change(run, obligations=event.obligations, safety_contact=event.terms.safety_contact)
            invite(state, run, [event.terms.safety_contact, *(promise.delegate for promise in event.obligations)])
            worked_on(state, run)
        case SleepEscalated():
            state.change(state.get(Sleep, run.id, event.key), state="escalated", objection=event.objection)
        case SleepStarted():
            sleep = state.get(Sleep, run.id, event.key)
            state.change(sleep, state="dormant", entered_at=entry.time, seq=entry.seq)
            dormancy = Dormancy(key=sleep.key, entered_at=entry.time, wake_by=event.wake_by, **asdict(sleep.terms))
            state.change(run, dormancy=dormancy, safety_contact=dormancy.safety_contact, hold_seq=entry.seq)
        case SleepEnded():
            data = state.get(Signal, run.id, event.signal).data if event.signal else None
            sleep = state.get(Sleep, run.id, event.key)
            state.change(sleep, state="awake", woken_at=entry.time, woken_by=event.woken_by, data=data)
            state.change(run, signals={key: name for key, name in run.signals.items() if key != event.signal})
            if sleep.state == "dormant":
                end_hold(state, state.change(run, dormancy=None, not_back=not run.ending), entry)
                unblock(state, run, entry)
        case SleepDelivered():
            worked_on(state, run)
        case SignalReceived():
            state.put(Signal(run=run.id, key=event.key, name=event.name, data=event.data))
            state.change(run, signals={**run.signals, event.key: event.name})
        case BudgetExtended():
            state.put(
                Extension(
                    run=run.id,
                    key=event.key,
                    agent=run.agent,
                    seq=entry.seq,
                    extended_at=entry.time,
                    count=event.count,
                    seconds=event.seconds,
                )
            )
