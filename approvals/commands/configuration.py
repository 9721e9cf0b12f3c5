"""Changing the configuration: as a whole, one agent, or the settings of the log."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from approvals import access, models
from approvals.access import Caller
from approvals.commands import reading
from approvals.commands.destinations import keep_addresses
from approvals.commands.write import write
from approvals.domain.context import CommandContext
from approvals.domain.records import Agent, AgentSettings, AuditSettings
from approvals.domain.refusals import Invalid, NotFound
from approvals.domain.state import State
from approvals.domain.team.configuration import Change, Configuration, configure
from approvals.models.store import as_records, stored_state


class Applied(NamedTuple):
    changes: list[Change]
    state: State  # as the changes leave it, also after a dry run
    retired: Sequence[str] = ()  # the retired agents that the configuration names


def apply(caller: Caller, configuration: Configuration, reason: str, *, dry_run: bool = False) -> Applied:
    def rule(ctx: CommandContext) -> list[Change]:
        access.require_administrator(ctx.state, caller)
        return configure(ctx, configuration, reason)

    def work() -> tuple[CommandContext, list[Change]]:
        written = write(caller, rule, exclusive=True, dry_run=dry_run)
        if not dry_run:
            keep_addresses(configuration.addresses)
        return written

    ctx, changes = reading.exclusively(work)
    return Applied(changes, ctx.state, [name for name in configuration.agents if ctx.state.agent(name).retired_at])


def current(caller: Caller) -> Configuration:
    state = stored_state()
    access.require_reader(state, caller)
    people = {person.username: person.settings for person in as_records(models.Person.objects.order_by("username"))}
    agents = {agent.name: agent.settings for agent in state.agents()}
    return Configuration(people=people, agents=agents, audit=state.portal().audit)


def change_audit(caller: Caller, revise: Callable[[AuditSettings], AuditSettings], reason: str) -> None:
    """`revise` is given the settings as they are under the lock."""

    def rule(ctx: CommandContext) -> None:
        access.require_administrator(ctx.state, caller)
        configure(ctx, Configuration(audit=revise(ctx.state.portal().audit)), reason)

    write(caller, rule, exclusive=True)


def add(caller: Caller, name: str, settings: AgentSettings, reason: str) -> None:
    def rule(ctx: CommandContext) -> None:
        access.require_administrator(ctx.state, caller)
        if agent := ctx.state.find(Agent, name):
            advice = " It is retired, and can be brought back on its page." if agent.retired_at else ""
            raise Invalid("name", f"There is an agent named {name} already.{advice}")
        configure(ctx, Configuration(agents={name: settings}), reason)

    write(caller, rule, exclusive=True)


def change(caller: Caller, name: str, revise: Callable[[AgentSettings], AgentSettings], reason: str) -> None:
    """`revise` is given the settings as they are under the lock."""

    def rule(ctx: CommandContext) -> None:
        access.require_administrator(ctx.state, caller)
        agent = ctx.state.find(Agent, name)
        if agent is None:
            raise NotFound("agent")
        configure(ctx, Configuration(agents={name: revise(agent.settings)}), reason)

    write(caller, rule, exclusive=True)
