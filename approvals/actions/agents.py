"""Adding and changing one agent."""

from collections.abc import Callable

from approvals import access
from approvals.access import Caller
from approvals.actions.write import write
from approvals.contract.configuration import Configuration, configure
from approvals.contract.refusals import Invalid, NotFound
from approvals.contract.state import Agent, AgentSettings
from approvals.contract.turn import Turn


def add(caller: Caller, name: str, settings: AgentSettings, reason: str) -> None:
    def rule(turn: Turn) -> None:
        access.require_administrator(turn.world, caller)
        if turn.world.find(Agent, name):
            raise Invalid("name", f"There is an agent named {name} already.")
        configure(turn, Configuration(agents={name: settings}), reason)

    write(caller, rule, exclusive=True)


def change(caller: Caller, name: str, revise: Callable[[AgentSettings], AgentSettings], reason: str) -> None:
    """`revise` is given the settings as they are under the lock."""

    def rule(turn: Turn) -> None:
        access.require_administrator(turn.world, caller)
        agent = turn.world.find(Agent, name)
        if agent is None:
            raise NotFound("agent")
        configure(turn, Configuration(agents={name: revise(agent.settings)}), reason)

    write(caller, rule, exclusive=True)
