"""The events of a standing grant, and their fold."""

from datetime import datetime

from msgspec.structs import replace

from approvals.domain.base import Event
from approvals.domain.records import Grant, GrantTerms
from approvals.domain.state import State
from audit.format import Draft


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


def fold_grant(state: State, grant_id: str, entry: Draft) -> None:
    match event := entry.data:
        case GrantCreated():
            made = Grant(id=grant_id, seq=entry.seq, author=entry.actor.name, terms=event.terms, created_at=entry.time)
            state.put(replace(made, made_from=event.made_from))
        case GrantReserved():
            state.change(state.get(Grant, grant_id), seq=entry.seq, reserved_for=event.approvals)
        case GrantUsed():
            state.change(state.get(Grant, grant_id), seq=entry.seq, uses=event.use)
        case GrantErased():
            terms = GrantTerms(
                key="", agent=event.agent, tool="", when="false", max_uses=event.uses, expires_at=entry.time, reason=""
            )
            left = Grant(id=grant_id, seq=entry.seq, author=event.author, terms=terms, created_at=event.created_at)
            state.put(replace(left, uses=event.uses, revoked_at=entry.time))
        case GrantRevoked():
            state.change(state.get(Grant, grant_id), seq=entry.seq, revoked_at=entry.time)
