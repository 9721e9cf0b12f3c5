from msgspec.structs import replace

from approvals.contract import events
from approvals.contract.state import Erasure, LegalHold, SpentKey
from approvals.contract.world import World
from audit.format import Draft


def fold(world: World, name: str, entry: Draft) -> None:
    match event := entry.data:
        case events.RunErased():
            erasure = Erasure(run=name, seq=entry.seq, agent=event.agent, erased_at=entry.time)
            world.put(replace(erasure, agents_above=event.agents_above, last_grants=event.last_grants))
            for digest, how in event.spent.items():
                world.put(SpentKey(run=name, digest=digest, how=how))
            for tally in event.tallies:
                world.put(tally)
        case events.LegalHoldPlaced():
            world.put(
                LegalHold(
                    id=name,
                    seq=entry.seq,
                    subject=event.subject,
                    reason=event.reason,
                    placed_by=entry.actor.name,
                    placed_at=entry.time,
                )
            )
        case events.LegalHoldLifted():
            world.change(world.get(LegalHold, name), seq=entry.seq, lifted_at=entry.time)
