"""Changing people and agents."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple, TypeVar

from django.contrib.auth.hashers import make_password
from msgspec.structs import replace

from approvals import access, models
from approvals.access import Caller
from approvals.actions import locks, outbox
from approvals.actions.write import write
from approvals.contract.configuration import Address, Change, Configuration, configure
from approvals.contract.refusals import Conflict, Invalid, NotFound
from approvals.contract.state import Agent, AgentSettings, AuditSettings, Away, Destination, Person, PersonSettings
from approvals.contract.turn import Turn
from approvals.contract.world import World
from approvals.models.store import records, stored_world

Holder = Literal["person", "agent", "audit"]
S = TypeVar("S", PersonSettings, AgentSettings, AuditSettings)


class Applied(NamedTuple):
    changes: list[Change]
    world: World  # as the changes leave it, also after a dry run


def apply(caller: Caller, configuration: Configuration, reason: str, *, dry_run: bool = False) -> Applied:
    def rule(turn: Turn) -> list[Change]:
        access.require_administrator(turn.world, caller)
        return configure(turn, configuration, reason)

    with locks.writing(exclusive=True):
        turn, changes = write(caller, rule, exclusive=True, dry_run=dry_run)
        if not dry_run:
            _keep_addresses(configuration.addresses)
    return Applied(changes, turn.world)


def current(caller: Caller) -> Configuration:
    world = stored_world()
    access.require_reader(world, caller)
    people = {person.username: person.settings for person in records(models.Person.objects.order_by("username"))}
    agents = {agent.name: agent.settings for agent in world.agents()}
    return Configuration(people=people, agents=agents, audit=world.portal().audit)


def change_audit(caller: Caller, revise: Callable[[AuditSettings], AuditSettings], reason: str) -> None:
    """`revise` is given the settings as they are under the lock."""

    def rule(turn: Turn) -> None:
        access.require_administrator(turn.world, caller)
        configure(turn, Configuration(audit=revise(turn.world.portal().audit)), reason)

    write(caller, rule, exclusive=True)


def add_destination(
    caller: Caller, holder: Holder, name: str, destination: Destination, address: Address | None, reason: str
) -> None:
    """`approvals.notify.destinations` makes the destination and its address from what a person typed."""
    with locks.writing(exclusive=True):
        _change_destinations(caller, holder, name, reason, without=destination.id, plus=(destination,))
        _keep_addresses({destination.id: address} if address else {})


def remove_destination(caller: Caller, holder: Holder, name: str, destination_id: str, reason: str) -> None:
    with locks.writing(exclusive=True):
        _change_destinations(caller, holder, name, reason, without=destination_id, plus=())
        _keep_addresses({})


def _change_destinations(
    caller: Caller, holder: Holder, name: str, reason: str, without: str, plus: tuple[Destination, ...]
) -> None:
    def changed(settings: S) -> S:
        return replace(settings, notify=(*(d for d in settings.notify if d.id != without), *plus))

    def rule(turn: Turn) -> None:
        access.require_administrator(turn.world, caller)
        if holder == "person" and (person := turn.world.find(Person, name)):
            configure(turn, Configuration(people={name: changed(person.settings)}), reason)
        elif holder == "agent" and (agent := turn.world.find(Agent, name)):
            configure(turn, Configuration(agents={name: changed(agent.settings)}), reason)
        elif holder == "audit":
            configure(turn, Configuration(audit=changed(turn.world.portal().audit)), reason)
        else:
            raise NotFound(holder)

    write(caller, rule, exclusive=True)


def _keep_addresses(new: Mapping[str, Address]) -> None:
    """Store the secrets of new destinations, and forget those that nobody uses any more."""
    for destination_id, address in new.items():
        models.Address.objects.update_or_create(
            id=destination_id, defaults={"url": address.url, "secret": address.secret}
        )
    stored = set(models.Address.objects.values_list("id", flat=True))
    if stored:
        models.Address.objects.filter(id__in=stored - set(outbox.configured_destinations())).delete()


def set_away(caller: Caller, username: str, away: Away | None, reason: str) -> None:
    """A person says that they are away or back, or an administrator says it for them."""

    def rule(turn: Turn) -> None:
        access.require_self_or_administrator(turn.world, caller, username)
        person = turn.world.find(Person, username)
        if person is None:
            raise NotFound("person")
        configure(turn, Configuration(people={username: replace(person.settings, away=away)}), reason)

    write(caller, rule, exclusive=True)


def create_administrator(
    caller: Caller, username: str, email: str, password: str | None, *, only_if_first: bool = False
) -> models.Person:
    """They are an approver too, so that they can own the first agent."""

    def rule(turn: Turn) -> None:
        access.require_administrator(turn.world, caller)
        if only_if_first and turn.world.administrators():
            raise Conflict("already_set_up", "This portal has an administrator already.")
        if turn.world.find(Person, username):
            raise Invalid("username", "Someone has this username already.")
        settings = PersonSettings(email=email, roles=("administrator", "approver"))
        configure(turn, Configuration(people={username: settings}), "Created as an administrator")

    hashed = make_password(password)
    with locks.writing(exclusive=True):
        write(caller, rule, exclusive=True)
        models.Person.objects.filter(username=username).update(password=hashed)
    return models.Person.objects.get(username=username)
