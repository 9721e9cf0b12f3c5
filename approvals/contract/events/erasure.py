"""Erasure and legal holds."""

from datetime import datetime

from approvals.contract.events.base import Event
from approvals.contract.state import Tally
from approvals.contract.state.erasure import Spending


class RunErased(Event, frozen=True):
    """The last entry of its stream, and the only one to keep its payload: it holds all that must outlive the run."""

    TYPE = "run.erased"
    agent: str
    reason: str
    spent: dict[str, Spending]
    tallies: tuple[Tally, ...]
    agents_above: tuple[str, ...] = ()
    last_grants: dict[str, datetime] | None = None


class LegalHoldPlaced(Event, frozen=True):
    TYPE = "legal_hold.placed"
    subject: str
    reason: str


class LegalHoldLifted(Event, frozen=True):
    TYPE = "legal_hold.lifted"
    reason: str
