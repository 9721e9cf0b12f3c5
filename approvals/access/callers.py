"""Who is calling, and what their roles and their token's scope allow, whatever the record."""

from dataclasses import dataclass

from approvals.domain.approvals.records import Proof, Via
from approvals.domain.records import Agent, Person, Scope
from approvals.domain.refusals import Forbidden
from approvals.domain.state import State
from audit.format import Actor


@dataclass(frozen=True)
class Caller:
    """A `system` caller is the portal itself, or an operator at its command line."""

    actor: Actor
    scope: Scope = "full"
    acts_for: str | None = None
    via: Via | None = None  # how a person's decision arrived. The portal says so, never the sender
    proof: Proof | None = None  # what the portal has checked in this very request

    @classmethod
    def person(cls, username: str) -> "Caller":
        return cls(Actor("person", username))

    @property
    def name(self) -> str:
        return self.actor.name

    @property
    def kind(self) -> str:
        return self.actor.kind

    @property
    def is_authenticated(self) -> bool:
        return True


def person_of(state: State, caller: Caller) -> Person | None:
    """None for an agent, the system, and someone who has been deactivated."""
    person = state.find(Person, caller.name) if caller.kind == "person" else None
    return person if person and person.is_active else None


def is_administrator(state: State, caller: Caller) -> bool:
    person = person_of(state, caller)
    return person is not None and person.is_administrator


def administers(state: State, caller: Caller) -> bool:
    return caller.kind == "system" or is_administrator(state, caller)


def reads_all(state: State, caller: Caller) -> bool:
    person = person_of(state, caller)
    return caller.kind == "system" or (person is not None and (person.is_auditor or person.is_administrator))


def owns_or_backs_up(state: State, caller: Caller, agent: Agent) -> bool:
    """Whether they are its owner or one of its backups."""
    person = person_of(state, caller)
    return person is not None and not {agent.owner, *agent.settings.backups}.isdisjoint(person.handles)


def why_not_write(caller: Caller) -> str | None:
    return None if caller.scope == "full" else f"This token may only {caller.scope}."


def require_reader(state: State, caller: Caller) -> None:
    if caller.scope == "signal" or not reads_all(state, caller):
        raise Forbidden("Only auditors and administrators may read this.")


def require_administrator(state: State, caller: Caller) -> None:
    refuse(why_not_write(caller))
    if not administers(state, caller):
        raise Forbidden("Only an administrator may do this.")


def require_self_or_administrator(state: State, caller: Caller, username: str) -> None:
    refuse(why_not_write(caller))
    if caller.name != username or person_of(state, caller) is None:
        require_administrator(state, caller)


def require_agent(caller: Caller) -> None:
    refuse(why_not_write(caller))
    if caller.kind != "agent":
        raise Forbidden("Only an agent may do this.")


def refuse(reason: str | None) -> None:
    if reason:
        raise Forbidden(reason)
