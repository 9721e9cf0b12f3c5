"""Adding and removing the destinations of a person, an agent or the log."""

from collections.abc import Mapping
from typing import Literal, TypeVar

from msgspec.structs import replace

from approvals import access, models
from approvals.access import Caller
from approvals.commands import outbox, reading
from approvals.commands.write import write
from approvals.domain.context import CommandContext
from approvals.domain.records import Agent, AgentSettings, AuditSettings, Destination, Person, PersonSettings
from approvals.domain.refusals import Conflict, NotFound
from approvals.domain.team.configuration import Address, Configuration, configure

Holder = Literal["person", "agent", "audit"]
S = TypeVar("S", PersonSettings, AgentSettings, AuditSettings)


def add_destination(
    caller: Caller, holder: Holder, name: str, destination: Destination, address: Address | None, reason: str
) -> None:
    """`approvals.notify.destinations` makes the destination and its address from what a person typed."""

    def work() -> None:
        _change_destinations(caller, holder, name, reason, without=destination.id, plus=(destination,))
        keep_addresses({destination.id: address} if address else {})

    reading.exclusively(work)


def remove_destination(caller: Caller, holder: Holder, name: str, destination_id: str, reason: str) -> None:
    def work() -> None:
        _change_destinations(caller, holder, name, reason, without=destination_id, plus=())
        keep_addresses({})

    reading.exclusively(work)


def _change_destinations(
    caller: Caller, holder: Holder, name: str, reason: str, without: str, plus: tuple[Destination, ...]
) -> None:
    def changed(settings: S) -> S:
        return replace(settings, notify=(*(d for d in settings.notify if d.id != without), *plus))

    def rule(ctx: CommandContext) -> None:
        access.require_administrator(ctx.state, caller)
        if holder == "person" and (person := ctx.state.find(Person, name)):
            configure(ctx, Configuration(people={name: changed(person.settings)}), reason)
        elif holder == "agent" and (agent := ctx.state.find(Agent, name)):
            configure(ctx, Configuration(agents={name: changed(agent.settings)}), reason)
        elif holder == "audit":
            configure(ctx, Configuration(audit=changed(ctx.state.portal().audit)), reason)
        else:
            raise NotFound(holder)

    write(caller, rule, exclusive=True)


def secret_in_use(destination_id: str) -> str | None:
    """The secret that a webhook's receiver already has."""
    address = models.Address.objects.filter(id=destination_id).first()
    return address.secret if address else None


def _require_one_secret(destination_id: str, address: Address) -> None:
    """A receiver is known by its URL, so a new secret for one holder would break the others' deliveries."""
    if secret_in_use(destination_id) in (None, address.secret):
        return
    holders = {
        name: d.revision for name, held in outbox.destinations_by_holder() for d in held if d.id == destination_id
    }
    if len(set(holders.values())) > 1:
        detail = f"{' and '.join(holders)} would have one webhook URL with different secrets. Give each the same one."
        raise Conflict("webhook_shared", detail)


def keep_addresses(new: Mapping[str, Address]) -> None:
    """Store the secrets of new destinations, and forget those that nobody uses any more."""
    for destination_id, address in new.items():
        _require_one_secret(destination_id, address)
        models.Address.objects.update_or_create(
            id=destination_id, defaults={"url": address.url, "secret": address.secret}
        )
    stored = set(models.Address.objects.values_list("id", flat=True))
    if stored:
        models.Address.objects.filter(id__in=stored - set(outbox.configured_destinations())).delete()
