"""Deactivating a person, and handing on what they were accountable for."""

from msgspec.structs import replace

from approvals import access
from approvals.access import Caller
from approvals.actions.write import write
from approvals.contract import authority, ownership
from approvals.contract.configuration import Configuration, configure
from approvals.contract.refusals import Conflict, Invalid, NotFound
from approvals.contract.state import Person
from approvals.contract.turn import Turn


def deactivate(caller: Caller, username: str, heir: str | None, reason: str) -> None:
    """The heir gets their agents and open runs. It also hands on those of someone who was deactivated earlier."""

    def rule(turn: Turn) -> None:
        world = turn.world
        access.require_administrator(world, caller)
        person = world.find(Person, username)
        if person is None:
            raise NotFound("person")
        if [administrator.username for administrator in world.administrators()] == [username]:
            raise Conflict("last_administrator", "This is the only administrator. Appoint another first.")
        if heir is not None and (heir == username or not authority.voters_among(world, [heir])):
            raise Invalid("heir", "The heir must be another active person with the approver role.")
        agents = {}
        if heir is not None:
            for run in world.active_runs():
                if run.owner == username:
                    ownership.reassign(turn, turn.current(run), heir, reason)
            for agent in world.agents_owned_by(username):
                agents[agent.name] = replace(agent.settings, owner=heir)
        configure(turn, Configuration(people={username: replace(person.settings, active=False)}, agents=agents), reason)

    write(caller, rule, exclusive=True)
