"""Pausing, resuming, reconciling and retiring an agent. With no name, a pause or a resume is of every agent."""

from contextlib import suppress
from typing import Any, ClassVar

from django.db import OperationalError
from django.utils import timezone

from approvals import access
from approvals.access import Caller
from approvals.access.agents import AgentAct
from approvals.commands import sweeps
from approvals.commands.base import Command, Done
from approvals.commands.control import PauseSerializer, ResumeSerializer
from approvals.commands.write import write
from approvals.domain.context import CommandContext
from approvals.domain.control import pauses
from approvals.domain.control.records import grace_end
from approvals.domain.evidence import restores
from approvals.domain.records import Agent, Portal
from approvals.domain.state import State
from approvals.domain.team import configuration
from approvals.models.store import stored_state
from approvals.selectors import responses
from approvals.text.runs import you_paused, you_resumed


class AgentCommand(Command):
    """It keeps out every other writer, so that no grant can race it, and so it writes to no run itself."""

    verb: ClassVar[AgentAct]
    response: ClassVar[type] = responses.PauseState

    @staticmethod
    def rule(ctx: CommandContext, holder: Any, /, *args: Any, **fields: Any) -> Any:
        raise NotImplementedError

    @classmethod
    def authorise(cls, state: State, caller: Caller, target: str | None) -> Agent | Portal:
        return access.agents_for(state, caller, target, cls.verb)

    @classmethod
    def perform(cls, caller: Caller, target: str | None, fields: dict[str, Any]) -> Done:
        def rule(ctx: CommandContext) -> Any:
            return cls.rule(ctx, cls.authorise(ctx.state, caller, target), **fields)

        ctx, result = write(caller, rule, exclusive=True)
        with suppress(OperationalError):  # it has taken effect, and the worker tells the runs that are left
            sweeps.advance(sweeps.RUNS_IN_A_REQUEST)
        return Done(ctx.state.agent(target) if target else ctx.state.portal(), result)

    @classmethod
    def respond(cls, done: Done) -> Any:
        return responses.pause_state(done.record)


def name_of(holder: Agent | Portal) -> str:
    return holder.name if isinstance(holder, Agent) else "every agent"


class PauseAgents(AgentCommand, PauseSerializer):
    """Pause all of an agent's runs, present and future. An administrator may pause every agent's."""

    verb, operation = "pause", "pause_agent"

    @staticmethod
    def rule(ctx: CommandContext, holder: Agent | Portal, **order: Any) -> None:
        pauses.pause_agents(ctx, holder, pauses.PauseOrder(**order))

    @classmethod
    def describe(cls, done: Done) -> str:
        standing = [*done.record.pauses, *stored_state().portal().pauses]
        return you_paused(name_of(done.record), grace_end(standing, timezone.now()))


class ResumeAgents(AgentCommand, ResumeSerializer):
    """Lift the pauses placed on the agent, or on every agent, and no other."""

    verb, operation = "resume", "resume_agent"
    rule = staticmethod(pauses.resume_agents)

    @staticmethod
    def why_not(state: State, caller: Caller, holder: Agent | Portal) -> str | None:
        if isinstance(holder, Agent):
            if reason := access.why_not_for_agent(state, caller, holder, "resume"):
                return reason
            if above := state.portal().pauses:
                return pauses.paused_above(above[0]).detail
        return None if holder.pauses else "There is no pause to lift."

    @classmethod
    def describe(cls, done: Done) -> str:
        return you_resumed(name_of(done.record), done.result)


class Reconcile(AgentCommand):
    """Record that what the agent did after the backup has been checked. Its steps no longer ask on that account."""

    verb, operation, response = "reconcile", "reconcile_agent", responses.Gap
    common_reasons = ("Checked against the systems that it acts on", "It was not running at the time")
    rule = staticmethod(restores.reconcile)

    @classmethod
    def describe(cls, done: Done) -> str:
        return f"You reconciled {done.record.name}. Requests that are already waiting still need a decision."

    @classmethod
    def respond(cls, done: Done) -> Any:
        return responses.gap(done.record)


class _AdministratorsCommand(AgentCommand):
    @classmethod
    def authorise(cls, state: State, caller: Caller, target: str | None) -> Agent:
        agent = access.agent_for(state, caller, target or "")
        access.require_administrator(state, caller)
        return agent


class Retire(_AdministratorsCommand):
    """Take an agent out of use. Its tokens and standing grants are revoked, and its history stays."""

    common_reasons = ("It was made by mistake", "It is no longer used", "Another agent has replaced it")
    rule = staticmethod(configuration.retire)
    success = "You retired the agent."


class Reinstate(_AdministratorsCommand):
    """Bring a retired agent back, with its settings and policy. Its tokens and standing grants stay revoked."""

    common_reasons = ("It was retired by mistake", "It is needed again")
    rule = staticmethod(configuration.reinstate)
    success = "You brought the agent back. It needs a new token."
