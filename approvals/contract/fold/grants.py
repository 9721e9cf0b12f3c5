from msgspec.structs import replace

from approvals.contract import events
from approvals.contract.state import Grant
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
        case events.GrantRevoked():
            world.change(world.get(Grant, grant_id), seq=entry.seq, revoked_at=entry.time)
