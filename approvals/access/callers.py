"""Who is calling, and what their roles and their token's scope allow, whatever the record."""

from dataclasses import dataclass

from approvals.contract.refusals import Forbidden
from approvals.contract.state import Agent, Person, Scope
from approvals.contract.world import World
from audit.format import Actor


@dataclass(frozen=True)
class Caller:
    """A `system` caller is the portal itself, or an operator at its command line."""

    actor: Actor
    scope: Scope = "full"
    acts_for: str | None = None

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


def person_of(world: World, caller: Caller) -> Person | None:
    """None for an agent, the system, and someone who has been deactivated."""
    person = world.find(Person, caller.name) if caller.kind == "person" else None
    return person if person and person.is_active else None


def is_administrator(world: World, caller: Caller) -> bool:
    person = person_of(world, caller)
    return person is not None and person.is_administrator


def administers(world: World, caller: Caller) -> bool:
    return caller.kind == "system" or is_administrator(world, caller)


def reads_all(world: World, caller: Caller) -> bool:
    person = person_of(world, caller)
    return caller.kind == "system" or (person is not None and (person.is_auditor or person.is_administrator))


def minds(world: World, caller: Caller, agent: Agent) -> bool:
    """Whether they are its owner or one of its backups."""
    return person_of(world, caller) is not None and caller.name in (agent.owner, *agent.settings.backups)


def why_not_write(caller: Caller) -> str | None:
    return None if caller.scope == "full" else f"This token may only {caller.scope}."


def require_reader(world: World, caller: Caller) -> None:
    if caller.scope == "signal" or not reads_all(world, caller):
        raise Forbidden("Only auditors and administrators may read this.")


def require_administrator(world: World, caller: Caller) -> None:
    refuse(why_not_write(caller))
    if not administers(world, caller):
        raise Forbidden("Only an administrator may do this.")


def require_self_or_administrator(world: World, caller: Caller, username: str) -> None:
    refuse(why_not_write(caller))
    if caller.name != username or person_of(world, caller) is None:
        require_administrator(world, caller)


def require_agent(caller: Caller) -> None:
    refuse(why_not_write(caller))
    if caller.kind != "agent":
        raise Forbidden("Only an agent may do this.")


def refuse(reason: str | None) -> None:
    if reason:
        raise Forbidden(reason)
