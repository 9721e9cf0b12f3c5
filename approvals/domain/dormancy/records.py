"""Dormancy: sleeps, the signals that end them, and extensions of their budget."""

from datetime import datetime, timedelta
from typing import Any, Literal

from msgspec import Struct

from approvals.domain.base import Record

SleepType = Literal["predictive", "consequential", "peer_requested"]
WokenBy = Literal["timer", "signal", "person", "budget", "end"]
LARGE_IN_A_SLEEP = ("notes", "data", "obligations")


class Obligation(Struct, frozen=True, kw_only=True):
    what: str
    due: datetime | None = None
    delegate: str | None = None


class SleepTerms(Struct, frozen=True, kw_only=True):
    type: SleepType
    reason: str
    resume_condition: str
    max_seconds: int
    safety_contact: str
    signal: str | None = None
    heartbeat_seconds: int | None = None


class Dormancy(SleepTerms, frozen=True, kw_only=True):
    """The sleep that a run is in."""

    key: str
    entered_at: datetime
    wake_by: datetime


class Sleep(Record, frozen=True, kw_only=True):
    KEY_FIELDS = ("run", "key")

    run: str
    key: str
    agent: str
    seq: int
    terms: SleepTerms
    notes: Any
    obligations: tuple[Obligation, ...]
    state: Literal["requested", "escalated", "dormant", "awake"]
    entered_at: datetime | None = None  # stays None if the run never slept, which costs no budget
    woken_at: datetime | None = None
    woken_by: WokenBy | None = None
    data: Any = None
    objection: str | None = None  # what, other than the budget, brought it to a person

    @property
    def seconds_charged(self) -> int:
        """All of `max_seconds` is reserved on entering, and an early wake returns the rest."""
        if self.entered_at is None:
            return 0
        if self.woken_at is None:
            return self.terms.max_seconds
        slept = -((self.entered_at - self.woken_at) // timedelta(seconds=1))  # rounded up
        return min(slept, self.terms.max_seconds)


class Signal(Record, frozen=True, kw_only=True):
    KEY_FIELDS = ("run", "key")

    run: str
    key: str
    name: str
    data: Any


class Extension(Record, frozen=True, kw_only=True):
    KEY_FIELDS = ("run", "key")

    run: str
    key: str
    agent: str
    seq: int
    extended_at: datetime
    count: int
    seconds: int
