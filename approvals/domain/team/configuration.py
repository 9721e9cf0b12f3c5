"""Creating and replacing people and agents."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from approvals.domain import events, policy
from approvals.domain.approvals import grants, quorums
from approvals.domain.context import CommandContext
from approvals.domain.policy import tallies
from approvals.domain.queries import where
from approvals.domain.reading import arguments
from approvals.domain.records import (
    PORTAL_STREAM,
    Agent,
    AgentSettings,
    AuditSettings,
    Grant,
    Person,
    PersonSettings,
    Run,
    Token,
)
from approvals.domain.refusals import Conflict, Invalid
from approvals.domain.state import State
from approvals.domain.steps import gate
from approvals.domain.team import deactivation


class Address(Struct, frozen=True):
    """The secret half of a destination, which is stored outside the journal."""

    url: str
    secret: str = ""


class Configuration(Struct, frozen=True, kw_only=True):
    people: Mapping[str, PersonSettings] = {}
    agents: Mapping[str, AgentSettings] = {}
    audit: AuditSettings | None = None
    addresses: Mapping[str, Address] = {}  # by the id of their destination
    keep_away: frozenset[str] = frozenset()  # people whose absence, which they set themselves, is to stand
    keep_inactive: frozenset[str] = frozenset()  # people whose deactivation in the portal is to stand
    from_provider: bool = False  # a role that an identity provider withdraws must go, whatever its holder owns


class Change(Struct, frozen=True):
    kind: str
    name: str
    before: PersonSettings | AgentSettings | AuditSettings | None
    after: PersonSettings | AgentSettings | AuditSettings


def configure(ctx: CommandContext, configuration: Configuration, reason: str) -> list[Change]:
    """All or nothing. An `Invalid` names its place as `people.NAME.FIELD` or `agents.NAME.FIELD`."""
    state, changes = ctx.state, []
    for name, person in configuration.people.items():
        existing = state.find(Person, name)
        if existing and name in configuration.keep_away:
            person = replace(person, away=existing.away)
        if existing and existing.deactivated_in_portal and name in configuration.keep_inactive:
            person = replace(person, active=False)
        if existing is None and (namesakes := state.namesakes(name)):
            raise Invalid(f"people.{name}.username", f"There is a person named {namesakes[0].username} already.")
        if existing is None or existing.settings != person:
            changes.append(Change("person", name, existing.settings if existing else None, person))
            ctx.append(f"person:{name}", events.PersonConfigured(person, reason))
            if existing and existing.email != person.email:
                ctx.append(f"person:{name}", events.EmailChanged(existing.email, person.email))
    for name, settings in configuration.agents.items():
        agent = state.find(Agent, name)
        if agent is None:
            _check_namesakes(state, name)
        if agent is None or agent.settings != settings:
            changes.append(Change("agent", name, agent.settings if agent else None, settings))
            version = agent.policy_version + (agent.settings.policy != settings.policy) if agent else 1
            ctx.append(f"agent:{name}", events.AgentConfigured(settings, version, reason))
        if agent is None:
            _share_gap(ctx, name)
    if configuration.audit and configuration.audit != state.portal().audit:
        changes.append(Change("section", "audit", state.portal().audit, configuration.audit))
        ctx.append(PORTAL_STREAM, events.AuditConfigured(configuration.audit, reason))
    for name, settings in configuration.agents.items():
        _check_references(state, name, settings)
    for name, person in configuration.people.items():
        if person.away and (person.away.stand_in == name or state.find(Person, person.away.stand_in) is None):
            problem = f"The stand-in must be another person, and {person.away.stand_in} is not."
            raise Invalid(f"people.{name}.away", problem)
    for change in changes if not configuration.from_provider else ():
        _check_ownership(state, change)
    _follow_up(ctx, changes)
    return changes


def retire(ctx: CommandContext, agent: Agent, reason: str) -> None:
    """Revokes the agent's tokens and standing grants. Its history stays."""
    state = ctx.state
    if agent.retired_at:
        return
    if state.select(where(Run, agent=agent.name, active=True, limit=1)):
        raise Conflict("open_runs", "It has open runs. Let them end, or abort them, first.")
    for other in state.agents():
        if agent.name in other.settings.delegates_to and other.name != agent.name:
            raise Conflict("delegated_to", f"{other.name} delegates to it. Change that first.")
    for token in state.select(where(Token, agent=agent.name, revoked_at=None)):
        ctx.append(f"token:{token.id}", events.TokenRevoked(f"{agent.name} was retired."))
    for grant in state.select(where(Grant, agent=agent.name, revoked_at=None)):
        if ctx.now < grant.terms.expires_at:
            grants.revoke(ctx, grant, f"{agent.name} was retired.")
    ctx.append(agent.stream, events.AgentRetired(reason))


def reinstate(ctx: CommandContext, agent: Agent, reason: str) -> None:
    """Brings a retired agent back with its settings, and with no token or standing grant."""
    if agent.retired_at:
        _check_namesakes(ctx.state, agent.name)
        _share_gap(ctx, agent.name)
        ctx.append(agent.stream, events.AgentReinstated(reason))


def _check_namesakes(state: State, name: str) -> None:
    for other in state.agents():
        if other.name.lower() == name.lower():
            problem = f"There is an agent named {other.name}. Names must differ by more than case."
            raise Invalid(f"agents.{name}.name", problem)


def _share_gap(ctx: CommandContext, name: str) -> None:
    """An agent that is added after a restore may have existed, and have acted, in the time that was forgotten."""
    if behind := next((other for other in ctx.state.agents() if other.gap_to), None):
        ctx.append(f"agent:{name}", events.GapOpened(behind.gap_from))


def _follow_up(ctx: CommandContext, changes: list[Change]) -> None:
    for change in changes:
        before, after = change.before, change.after
        if isinstance(before, AgentSettings) and isinstance(after, AgentSettings):
            if before.policy != after.policy:
                tallies.catch_up(ctx, ctx.state.agent(change.name))
            gate.reassess(ctx, change.name)
        elif isinstance(before, PersonSettings) and isinstance(after, PersonSettings) and before.active > after.active:
            deactivation.deactivate(ctx, change.name)
        if change.kind in ("agent", "person") and before:
            _revoke_unlisted(ctx, {"agent" if change.kind == "agent" else "acts_for": change.name})
    if changes:
        for step in ctx.state.waiting_steps():
            quorums.watch(ctx, ctx.state.run(step.run), [step.key])


def _revoke_unlisted(ctx: CommandContext, whose: dict[str, Any]) -> None:
    """A token that someone got for themselves lasts only while they may use its agent."""
    for token in ctx.state.select(where(Token, revoked_at=None, **whose)):
        if token.is_self_issued and token.agent and token.acts_for:
            agent, person = ctx.state.agent(token.agent), ctx.state.get(Person, token.acts_for)
            if not agent.may_be_used_by(person):
                revoked = events.TokenRevoked(f"{token.acts_for} may no longer use {token.agent}.")
                ctx.append(f"token:{token.id}", revoked)


def check_policy(name: str, own: policy.Policy) -> None:
    """Raises Invalid for whatever is wrong with it in any portal."""
    shipped = [rule.name for rule in own.use.rules] if own.use else []
    for left_out in (one for one in own.without if one not in shipped):
        raise Invalid(f"agents.{name}.policy", f'The policy that it uses has no rule "{left_out}" to go without.')
    for index, rule in enumerate(own.rules):
        place = f"agents.{name}.policy.rules.{index}"
        if rule.fault:
            raise Invalid(f"{place}.{rule.fault[0]}", rule.fault[1])
        if any(other.name == rule.name for other in own.rules[:index]):
            raise Invalid(f"{place}.name", f'Another rule is named "{rule.name}".')
        if rule.observe and rule.name in shipped:
            raise Invalid(
                f"{place}.name", "An observed rule cannot replace a shipped one, which would then bind nobody."
            )
        if not own.can_match(rule):
            problem = f"No tool of this rule has an argument with a {min(rule.kinds)}. Name it under `arguments`."
            raise Invalid(f"{place}.tool", problem)


def _check_references(state: State, name: str, settings: AgentSettings) -> None:
    check_policy(name, settings.policy)
    people = [("owner", settings.owner), *(("backups", one) for one in settings.backups)]
    people += [("used_by", one) for one in settings.used_by]
    for index, rule in enumerate(settings.policy.rules):
        if rule.total and rule.total.shared:
            _check_shared(state, f"agents.{name}.policy.rules.{index}.total", rule.total)
        people += [(f"policy.rules.{index}.approvers", one) for one in rule.approvers]
    for field, username in people:
        if not policy.is_group(username) and state.find(Person, username) is None:
            raise Invalid(f"agents.{name}.{field}", f"There is no person named {username}.")
    for delegate in settings.delegates_to:
        if state.find(Agent, delegate) is None:
            raise Invalid(f"agents.{name}.delegates_to", f"There is no agent named {delegate}.")
        if state.agent(delegate).retired_at and not state.agent(name).retired_at:
            raise Invalid(f"agents.{name}.delegates_to", f"The agent {delegate} is retired.")


def _check_shared(state: State, field: str, total: policy.Total) -> None:
    for agent in state.agents():
        for rule in agent.settings.policy.rules:
            if rule.total and rule.total.shared == total.shared and rule.total.scope != total.scope:
                other = f'The rule "{rule.name}" of {agent.name} shares this total'
                raise Invalid(
                    field, f"{other}, so they need the same per, zone and each_person, and both a by or neither."
                )


def _check_ownership(state: State, change: Change) -> None:
    """Only what the change brings about. An owner whom a provider has demoted must not block every other change."""

    def unfit(person: PersonSettings) -> bool:
        return person.active and "approver" not in person.roles  # deactivating an owner must always be possible

    before, after = change.before, change.after
    if isinstance(after, AgentSettings):
        is_new = not isinstance(before, AgentSettings) or before.owner != after.owner
        if is_new and unfit(state.get(Person, after.owner).settings):
            raise Invalid(f"agents.{change.name}.owner", f"{after.owner} needs the approver role to own an agent.")
    elif isinstance(before, PersonSettings) and isinstance(after, PersonSettings) and unfit(after) > unfit(before):
        for agent in state.agents_owned_by(change.name):
            problem = f"{change.name} owns the agent {agent.name}, and an owner needs the approver role."
            raise Invalid(f"people.{change.name}.roles", problem)


def warnings(state: State, agent: Agent) -> list[str]:
    """What is allowed, and yet probably needs mending."""
    if agent.retired_at:
        return []
    owner = state.get(Person, agent.owner)
    lacking = "is not active" if not owner.is_active else None if owner.is_approver else "is not an approver"
    ownerless = [f"{owner.username} {lacking}, and still owns the agent {agent.name}."] if lacking else []
    idle = [
        f'The rule "{rule.name}" of {agent.name} is for {pattern}, which is not among its tools.'
        for rule in agent.settings.policy.rules
        for pattern in (() if rule.flaws else rule.misses(agent.settings.tools))
    ]
    flawed = [
        f'The rule "{rule.name}" of {agent.name} must be mended, and until then lets nothing through. {flaw}'
        for rule in agent.settings.policy.rules
        for flaw in rule.flaws
    ]
    readable = [tool for tool in arguments.BUILT_IN if policy.names_tool(agent.settings.tools, tool)]
    unread = [
        f'The rule "{rule.name}" of {agent.name} is about a {min(rule.kinds)}, and no argument of its tools is read.'
        for rule in agent.settings.policy.rules
        if rule.kinds and not (readable or agent.settings.policy.arguments)
    ]
    return [*ownerless, *flawed, *idle, *unread, *map(str, quorums.of_agent(state, agent))]
