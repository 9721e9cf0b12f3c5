"""Saving one agent's policy, and reading the versions that it has had."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from approvals import access
from approvals.access import Caller
from approvals.commands.write import write
from approvals.domain import events
from approvals.domain.context import CommandContext
from approvals.domain.policy import Policy
from approvals.domain.policy.rules import Shipped
from approvals.domain.records import Agent
from approvals.domain.refusals import Conflict
from approvals.domain.team.configuration import Configuration, configure
from approvals.models.replay import event_of
from approvals.models.store import stored_state
from audit import journal
from audit.format import Actor


@dataclass(frozen=True)
class Version:
    number: int
    policy: Policy
    before: Policy | None
    by: Actor
    at: datetime
    reason: str


def save(caller: Caller, name: str, policy: Policy, based_on: int, reason: str) -> Agent:
    """`based_on` is the version that the caller changed. The agent's other settings stay as they now are."""

    def rule(ctx: CommandContext) -> None:
        agent = access.agent_for(ctx.state, caller, name)
        access.require_administrator(ctx.state, caller)
        require_version(agent, based_on)
        configure(ctx, with_policy(agent, policy), reason)

    return write(caller, rule, exclusive=True)[0].state.agent(name)


def upgrade_shipped(caller: Caller, latest: Callable[[str], Shipped]) -> None:
    """Brings each agent that uses a shipped policy to this release's version of it, as a new version of its own."""

    def rule(ctx: CommandContext) -> None:
        for agent in ctx.state.agents():
            policy = agent.settings.policy
            if policy.use and (new := latest(policy.use.name)).version > policy.use.version:
                without = tuple(rule.name for rule in new.rules if rule.name in policy.without)
                reason = f"The portal was upgraded, and its {new.name} policy with it, to version {new.version}."
                configure(ctx, with_policy(agent, replace(policy, use=new, without=without)), reason)

    write(caller, rule, exclusive=True)


def require_version(agent: Agent, based_on: int) -> None:
    if based_on != agent.policy_version:
        raise Conflict("stale", "The policy has changed since you opened this form, so nothing was saved.")


def with_policy(agent: Agent, policy: Policy) -> Configuration:
    return Configuration(agents={agent.name: replace(agent.settings, policy=policy)})


def versions(caller: Caller, name: str) -> list[Version]:
    """The newest first."""
    access.agent_for(stored_state(), caller, name)
    found: list[Version] = []
    for entry in journal.read(f"agent:{name}").filter(type=events.AgentConfigured.TYPE):
        event = event_of(entry)
        assert isinstance(event, events.AgentConfigured)
        if not found or found[-1].number != event.policy_version:
            policy, before = event.settings.policy, found[-1].policy if found else None
            found.append(Version(event.policy_version, policy, before, entry.actor, entry.time, event.reason))
    return found[::-1]
