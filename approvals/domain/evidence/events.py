"""The events of erasure and legal holds, and their fold."""

from datetime import datetime

from msgspec.structs import replace

from approvals.domain.base import Event
from approvals.domain.evidence.records import Spending
from approvals.domain.records import Erasure, LegalHold, SpentKey, Tally
from approvals.domain.state import State
from audit.format import Draft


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


def fold_erasure(state: State, name: str, entry: Draft) -> None:
    match event := entry.data:
        case RunErased():
            erasure = Erasure(run=name, seq=entry.seq, agent=event.agent, erased_at=entry.time)
            state.put(replace(erasure, agents_above=event.agents_above, last_grants=event.last_grants))
            for digest, how in event.spent.items():
                state.put(SpentKey(run=name, digest=digest, how=how))
            for tally in event.tallies:
                state.put(tally)
        case LegalHoldPlaced():
            state.put(
                LegalHold(
                    id=name,
                    seq=entry.seq,
                    subject=event.subject,
                    reason=event.reason,
                    placed_by=entry.actor.name,
                    placed_at=entry.time,
                )
            )
        case LegalHoldLifted():
            state.change(state.get(LegalHold, name), seq=entry.seq, lifted_at=entry.time)
