from msgspec.structs import replace

from approvals.contract import events
from approvals.contract.state import Grant, GrantTerms
from approvals.contract.world import World
from audit.format import Draft


def fold(world: World, grant_id: str, entry: Draft) -> None:
    match event := entry.data:
        case events.GrantCreated():
            made = Grant(id=grant_id, seq=entry.seq, author=entry.actor.name, terms=event.terms, created_at=entry.time)
            world.put(replace(made, made_from=event.made_from))
        case events.GrantReserved():
            world.change(world.get(Grant, grant_id), seq=entry.seq, reserved_for=event.approvals)
        case events.GrantUsed():
            world.change(world.get(Grant, grant_id), seq=entry.seq, uses=event.use)
        case events.GrantErased():
            terms = GrantTerms(
                key="", agent=event.agent, tool="", when="false", max_uses=event.uses, expires_at=entry.time, reason=""
            )
            left = Grant(id=grant_id, seq=entry.seq, author=event.author, terms=terms, created_at=event.created_at)
            world.put(replace(left, uses=event.uses, revoked_at=entry.time))
        case events.GrantRevoked():
            world.change(world.get(Grant, grant_id), seq=entry.seq, revoked_at=entry.time)
