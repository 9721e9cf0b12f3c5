"""The configuration as a whole, and the settings of the log."""

from collections.abc import Callable
from typing import NamedTuple

from approvals import access, models
from approvals.access import Caller
from approvals.actions import locks
from approvals.actions.destinations import keep_addresses
from approvals.actions.write import write
from approvals.contract.configuration import Change, Configuration, configure
from approvals.contract.state import AuditSettings
from approvals.contract.turn import Turn
from approvals.contract.world import World
from approvals.models.store import records, stored_world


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
            keep_addresses(configuration.addresses)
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
