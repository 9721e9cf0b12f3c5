"""Standing grants."""

from datetime import datetime

from approvals.contract.events.base import Event
from approvals.contract.state import GrantTerms


class GrantCreated(Event, frozen=True):
    TYPE = "grant.created"
    terms: GrantTerms
    made_from: str | None = None


class GrantReserved(Event, frozen=True):
    """Each of these approvals, which were waiting when it was made, keeps a use from later calls."""

    TYPE = "grant.reserved"
    approvals: tuple[str, ...]


class GrantUsed(Event, frozen=True):
    """`seq` is the run's `step.granted` entry. The step's key stays there, where it can be erased."""

    TYPE = "grant.used"
    run: str
    seq: int
    use: int


class GrantErased(Event, frozen=True):
    """It was made from a request of a run that is erased. As with a run, only this entry keeps its payload."""

    TYPE = "grant.erased"
    run: str
    author: str
    agent: str
    created_at: datetime
    uses: int


class GrantRevoked(Event, frozen=True):
    TYPE = "grant.revoked"
    reason: str
