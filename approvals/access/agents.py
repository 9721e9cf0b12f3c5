"""One agent, standing grant or token, against the state that a command has locked."""

from typing import Literal

from approvals import models
from approvals.access.callers import (
    Caller,
    administers,
    owns_or_backs_up,
    person_of,
    reads_all,
    refuse,
    require_administrator,
    why_not_write,
)
from approvals.access.querysets import addressed_to, visible_grants, visible_tokens
from approvals.domain.records import Agent, Grant, Portal, Token
from approvals.domain.refusals import Forbidden, NotFound
from approvals.domain.state import State
from audit.format import Actor

AgentAct = Literal["pause", "resume", "reconcile"]


def agent_for(state: State, caller: Caller, name: str, act: AgentAct | Literal["read"] = "read") -> Agent:
    agent = state.find(Agent, name)
    if agent is None or caller.scope == "signal":
        raise NotFound("agent")
    if not (reads_all(state, caller) or owns_or_backs_up(state, caller, agent) or caller.actor == Actor("agent", name)):
        raise NotFound("agent")
    if act != "read":
        refuse(why_not_for_agent(state, caller, agent, act))
    return agent


def agents_for(state: State, caller: Caller, name: str | None, act: AgentAct) -> Agent | Portal:
    """What holds the pauses of one agent or, with no name, of all of them."""
    if name is not None:
        return agent_for(state, caller, name, act)
    require_administrator(state, caller)
    return state.portal()


def why_not_for_agent(state: State, caller: Caller, agent: Agent, act: AgentAct) -> str | None:
    if reason := why_not_write(caller):
        return reason
    if owns_or_backs_up(state, caller, agent) or (act == "pause" and administers(state, caller)):
        return None
    return f"Only the agent's owner and backups may {act} it."


def agent_to_grant(state: State, caller: Caller, name: str) -> Agent:
    """An agent on whose requests the caller votes. Whether they may vote on a step is checked at each use."""
    refuse(why_not_write(caller))
    person, agent = person_of(state, caller), state.find(Agent, name)
    if person is None:
        raise Forbidden("Only a person may make a standing grant.")
    if agent is None or agent.retired_at:
        raise NotFound("agent")
    named = any(handle in rule.approvers for rule in agent.settings.policy.rules for handle in person.handles)
    asked = models.Approval.objects.filter(addressed_to(state, caller), run__agent=name)
    if not (named or owns_or_backs_up(state, caller, agent) or asked.exists()):
        agent_for(state, caller, name)
        raise Forbidden("Only those who decide this agent's requests may make a standing grant for it.")
    if not person.is_approver:
        raise Forbidden("A standing grant is a vote, and voting needs the approver role.")
    return agent


def grant_for(state: State, caller: Caller, grant_id: str, *, revoke: bool = False) -> Grant:
    grant = state.find(Grant, grant_id)
    if grant is None or not visible_grants(state, caller).filter(id=grant.id).exists():
        raise NotFound("standing grant")
    if revoke:
        refuse(why_not_revoke_grant(state, caller, grant))
    return grant


def why_not_revoke_grant(state: State, caller: Caller, grant: Grant) -> str | None:
    is_author = person_of(state, caller) is not None and caller.name == grant.author
    if is_author or owns_or_backs_up(state, caller, state.agent(grant.agent)) or administers(state, caller):
        return why_not_write(caller)
    return "Only its author, the agent's owner and backups, and administrators may revoke a grant."


def token_for(state: State, caller: Caller, token_id: str) -> Token:
    token = state.find(Token, token_id)
    if token is None or not visible_tokens(state, caller).filter(id=token.id).exists():
        raise NotFound("token")
    return token


def why_not_issue(state: State, caller: Caller, person: str | None) -> str | None:
    """For a new or rotated token: a person's, or with None an agent's."""
    if caller.kind == "system":
        return None
    if person is None:
        return why_not_write(caller) if administers(state, caller) else "Only an administrator makes agents' tokens."
    # Or an administrator could vote in anyone's name.
    is_self = person_of(state, caller) is not None and caller.name == person
    return why_not_write(caller) if is_self else "People make their own tokens."


def agent_to_use(state: State, caller: Caller, name: str) -> Agent:
    """An agent for which the caller may get themselves a token."""
    refuse(why_not_write(caller))
    person, agent = person_of(state, caller), state.find(Agent, name)
    if not (person and agent) or agent.retired_at or not agent.may_be_used_by(person):
        raise Forbidden(
            "There is no agent of that name that you may use. An administrator lists who may, as its used_by."
        )
    return agent


def why_not_revoke_token(state: State, caller: Caller, token: Token) -> str | None:
    is_own = person_of(state, caller) is not None and caller.name in (token.person, token.acts_for)
    if (
        is_own
        or administers(state, caller)
        or (token.agent and owns_or_backs_up(state, caller, state.agent(token.agent)))
    ):
        return why_not_write(caller)
    return "Only its holder, the agent's owner and backups, and administrators may revoke a token."
