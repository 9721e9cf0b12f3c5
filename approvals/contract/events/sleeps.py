"""Dormancy."""

from datetime import datetime
from typing import Any

from approvals.contract.events.base import Event
from approvals.contract.state import Obligation, SleepTerms
from approvals.contract.state.sleeps import WokenBy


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
