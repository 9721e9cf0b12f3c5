"""Standing grants."""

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


class GrantRevoked(Event, frozen=True):
    TYPE = "grant.revoked"
    reason: str
