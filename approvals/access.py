"""Who may see and do what. The API, the admin and the sockets all ask here.

What a caller may not see is `NotFound`; what they see but may not do is `Forbidden`.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

from django.contrib.auth.backends import ModelBackend
from django.db.models import OuterRef, Q, QuerySet, Subquery

from approvals import models
from approvals.contract import authority
from approvals.contract.policy import GROUP_PREFIX
from approvals.contract.refusals import Forbidden, NotFound
from approvals.contract.state import Agent, Approval, Escalation, Grant, Person, Run, Scope, Step, Token
from approvals.contract.world import World
from approvals.models.plans import IN_DOUBT, any_of, unindexed
from audit.format import Actor

Act = Literal[
    "read",
    "work",
    "pause",
    "abort",
    "resume",
    "edit",
    "undo",
    "settle",
    "reassign",
    "takeover",
    "wake",
    "signal",
    "extend",
]
_AGENT_ACTS = {"pause", "abort"}
_SAFETY_CONTACT_ACTS = {"wake", "pause"}
_ADMINISTRATOR_ACTS = {"pause", "abort", "reassign", "takeover"}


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


# One thing at a time, against the state that the command has locked


def run_for(world: World, caller: Caller, run_id: str, act: Act = "read") -> Run:
    run = world.find(Run, run_id)
    if act == "signal" and caller.scope == "signal":
        caller = replace(caller, scope="full")
    if run is None or not can_see(world, caller, run):
        raise NotFound("run")
    refuse(why_not(world, caller, run, act))
    return run


def approval_for(world: World, caller: Caller, token: str, *, decide: bool = False) -> Approval:
    approval = world.find(Approval, token)
    if approval is None or not can_see(world, caller, world.run(approval.run)):
        raise NotFound("approval")
    if decide:
        refuse(why_not_decide(world, caller, approval))
    return approval


def escalation_for(world: World, caller: Caller, escalation_id: str) -> Escalation:
    """An escalation that the caller may acknowledge."""
    escalation = world.find(Escalation, escalation_id)
    if escalation is None or not can_see(world, caller, run := world.run(escalation.run)):
        raise NotFound("escalation")
    refuse(_why_not_write(caller))
    if caller.kind != "person" or caller.name not in (*escalation.addressees, *authority.controllers(world, run)):
        raise Forbidden("Only those who were told, or who control the run, may acknowledge this.")
    return escalation


def agent_for(world: World, caller: Caller, name: str, act: Literal["read", "pause", "resume"] = "read") -> Agent:
    agent = world.find(Agent, name)
    if agent is None or caller.scope == "signal":
        raise NotFound("agent")
    if not (reads_all(world, caller) or _minds(world, caller, agent) or caller.actor == Actor("agent", name)):
        raise NotFound("agent")
    if act != "read":
        refuse(why_not_for_agent(world, caller, agent, act))
    return agent


def agent_to_grant(world: World, caller: Caller, name: str) -> Agent:
    """An agent on whose requests the caller votes. Whether they may vote on a step is checked at each use."""
    refuse(_why_not_write(caller))
    person, agent = _person(world, caller), world.find(Agent, name)
    if person is None:
        raise Forbidden("Only a person may make a standing grant.")
    if agent is None:
        raise NotFound("agent")
    named = any(handle in rule.approvers for rule in agent.settings.policy.rules for handle in person.handles)
    asked = models.Approval.objects.filter(_addresses(world, caller), run__agent=name)
    if not (named or _minds(world, caller, agent) or asked.exists()):
        agent_for(world, caller, name)
        raise Forbidden("Only those who decide this agent's requests may make a standing grant for it.")
    if not person.is_approver:
        raise Forbidden("A standing grant is a vote, and voting needs the approver role.")
    return agent


def grant_for(world: World, caller: Caller, grant_id: str, *, revoke: bool = False) -> Grant:
    grant = world.find(Grant, grant_id)
    if grant is None or not visible_grants(world, caller).filter(id=grant.id).exists():
        raise NotFound("standing grant")
    if revoke:
        refuse(why_not_revoke_grant(world, caller, grant))
    return grant


def why_not_revoke_grant(world: World, caller: Caller, grant: Grant) -> str | None:
    is_author = _person(world, caller) is not None and caller.name == grant.author
    if is_author or _minds(world, caller, world.agent(grant.agent)) or _administers(world, caller):
        return _why_not_write(caller)
    return "Only its author, the agent's owner and backups, and administrators may revoke a grant."


def token_for(world: World, caller: Caller, token_id: str) -> Token:
    token = world.find(Token, token_id)
    if token is None or not visible_tokens(world, caller).filter(id=token.id).exists():
        raise NotFound("token")
    return token


def why_not_issue(world: World, caller: Caller, person: str | None) -> str | None:
    """For a new or rotated token: a person's, or with None an agent's."""
    if caller.kind == "system":
        return None
    if person is None:
        return _why_not_write(caller) if _administers(world, caller) else "Only an administrator makes agents' tokens."
    # Or an administrator could vote in anyone's name.
    is_self = _person(world, caller) is not None and caller.name == person
    return _why_not_write(caller) if is_self else "People make their own tokens."


def why_not_revoke_token(world: World, caller: Caller, token: Token) -> str | None:
    is_own = _person(world, caller) is not None and caller.name in (token.person, token.acts_for)
    if is_own or _administers(world, caller) or (token.agent and _minds(world, caller, world.agent(token.agent))):
        return _why_not_write(caller)
    return "Only its holder, the agent's owner and backups, and administrators may revoke a token."


def require_reader(world: World, caller: Caller) -> None:
    if caller.scope == "signal" or not reads_all(world, caller):
        raise Forbidden("Only auditors and administrators may read this.")


def require_administrator(world: World, caller: Caller) -> None:
    refuse(_why_not_write(caller))
    if not _administers(world, caller):
        raise Forbidden("Only an administrator may do this.")


def require_self_or_administrator(world: World, caller: Caller, username: str) -> None:
    refuse(_why_not_write(caller))
    if caller.name != username or _person(world, caller) is None:
        require_administrator(world, caller)


def require_agent(caller: Caller) -> None:
    refuse(_why_not_write(caller))
    if caller.kind != "agent":
        raise Forbidden("Only an agent may do this.")


def require_parent(world: World, caller: Caller, parent_id: str) -> None:
    """The calling agent may open a run under this one."""
    parent = world.find(Run, parent_id)
    if parent and caller.name in (parent.agent, *world.agent(parent.agent).settings.delegates_to):
        return
    if parent is None or not can_see(world, caller, parent):
        raise NotFound("parent run")
    raise Forbidden(f"The agent {parent.agent} does not delegate to {caller.name}.")


def can_see(world: World, caller: Caller, run: Run) -> bool:
    if caller.scope == "signal":
        return False
    if caller.kind == "agent":
        return any(above.agent == caller.name for above in world.lineage(run))
    if reads_all(world, caller):
        return True
    person = _person(world, caller)
    return person is not None and (
        caller.name in (*authority.controllers(world, run), *run.guests)
        or models.NamedApprover.objects.filter(approval__run=run.id, name__in=person.handles).exists()
    )


def why_not(world: World, caller: Caller, run: Run, act: Act) -> str | None:
    """Why someone who can see the run may not do this to it, if they may not."""
    if act == "read" or caller.kind == "system":
        return None
    if reason := _why_not_write(caller):
        return reason
    if act == "work" or (act == "signal" and caller.kind == "agent"):
        return None if caller.actor == Actor("agent", run.agent) else "Only the run's own agent may do this."
    if caller.kind == "agent":
        return None if act in _AGENT_ACTS else "Only a person may do this."
    if act in _ADMINISTRATOR_ACTS and is_administrator(world, caller):
        return None
    if act in _SAFETY_CONTACT_ACTS and caller.name == run.safety_contact:
        return None
    if caller.name not in authority.controllers(world, run):
        return "Only the owners and backups of this run, or of a run above it, may do this."
    if run.taken_over and (act == "reassign" or (act in ("resume", "undo") and caller.name != run.owner)):
        return f"{run.owner} has taken this run over, and keeps it until an administrator reassigns it."
    return None


def why_not_decide(world: World, caller: Caller, approval: Approval) -> str | None:
    if reason := _why_not_write(caller):
        return reason
    person = _person(world, caller)
    if person is None:
        return "Only a person may decide."
    run, step = world.run(approval.run), world.get(Step, approval.run, approval.key)
    if person.username in authority.eligible_for_any(world, run, step, approval.rules):
        return None
    if not person.is_approver:
        return "Deciding needs the approver role."
    if person.username in authority.represented(world, run, step):
        return "This was requested on your behalf, so someone else must decide."
    if not approval.asks_controllers:
        return f"The rule names who decides: {', '.join(approval.named_approvers).replace(GROUP_PREFIX, 'the group ')}."
    if person.username in authority.owners(world, run):
        return "Making yourself a run's owner gives you no vote on it."
    return "Only the owners and backups of this run, or of a run above it, may decide."


def why_not_for_agent(world: World, caller: Caller, agent: Agent, act: Literal["pause", "resume"]) -> str | None:
    if reason := _why_not_write(caller):
        return reason
    if _minds(world, caller, agent) or (act == "pause" and is_administrator(world, caller)):
        return None
    return f"Only the agent's owner and backups may {act} it."


def is_administrator(world: World, caller: Caller) -> bool:
    person = _person(world, caller)
    return person is not None and person.is_administrator


def _administers(world: World, caller: Caller) -> bool:
    return caller.kind == "system" or is_administrator(world, caller)


def _person(world: World, caller: Caller) -> Person | None:
    person = world.find(Person, caller.name) if caller.kind == "person" else None
    return person if person and person.is_active else None


def reads_all(world: World, caller: Caller) -> bool:
    person = _person(world, caller)
    return caller.kind == "system" or (person is not None and (person.is_auditor or person.is_administrator))


def _minds(world: World, caller: Caller, agent: Agent) -> bool:
    return _person(world, caller) is not None and caller.name in (agent.owner, *agent.settings.backups)


def _why_not_write(caller: Caller) -> str | None:
    return None if caller.scope == "full" else f"This token may only {caller.scope}."


def refuse(reason: str | None) -> None:
    if reason:
        raise Forbidden(reason)


# The same answers as queries, for lists


def visible_runs(world: World, caller: Caller) -> QuerySet[models.Run]:
    return models.Run.objects.filter(_sees(world, caller))


def visible_approvals(world: World, caller: Caller) -> QuerySet[models.Approval]:
    return models.Approval.objects.filter(_its_run(_sees(world, caller)))


def visible_escalations(world: World, caller: Caller) -> QuerySet[models.Escalation]:
    return models.Escalation.objects.filter(_its_run(_sees(world, caller)))


def visible_agents(world: World, caller: Caller) -> QuerySet[models.Agent]:
    if reads_all(world, caller):
        return models.Agent.objects.all()
    if caller.kind == "agent":
        return models.Agent.objects.filter(name=caller.name)
    if _person(world, caller) is None:
        return models.Agent.objects.none()
    return models.Agent.objects.filter(Q(owner=caller.name) | Q(name__in=_backed_up_by(caller)))


def decidable_approvals(world: World, caller: Caller) -> QuerySet[models.Approval]:
    """The pending approvals to which `why_not_decide` has no objection."""
    person = _person(world, caller)
    if person is None or not person.is_approver or _why_not_write(caller):
        return models.Approval.objects.none()
    step = models.Step.objects.filter(run=OuterRef("run"), key=OuterRef("key"), acts_for=caller.name)
    represented = _its_run(Q(acts_for=caller.name) | _above(Q(ancestor__acts_for=caller.name))) | any_of(step)
    return models.Approval.objects.filter(_addresses(world, caller, voting=True), ~represented, status="pending")


def unsettled_steps(world: World, caller: Caller) -> QuerySet[models.Step]:
    """The steps of unknown outcome that this person may settle."""
    if _person(world, caller) is None or _why_not_write(caller):
        return models.Step.objects.none()
    # Each has an escalation until it is settled, and those are far fewer than steps.
    doubts = models.Escalation.objects.filter(_its_run(_controls(caller)), IN_DOUBT)
    step = models.Step.objects.filter(run=OuterRef("run"), key=OuterRef("subject"), state="unknown")
    return models.Step.objects.filter(id__in=doubts.values(step=Subquery(step.values("id"))))


def visible_grants(world: World, caller: Caller) -> QuerySet[models.Grant]:
    """Their own, and those on the agents that they may see. An agent is not shown what would let it through."""
    if caller.kind == "agent" or caller.scope == "signal":
        return models.Grant.objects.none()
    return models.Grant.objects.filter(Q(author=caller.name) | Q(agent__in=visible_agents(world, caller)))


def visible_tokens(world: World, caller: Caller) -> QuerySet[models.Token]:
    if reads_all(world, caller):
        return models.Token.objects.all()
    if _person(world, caller) is None:
        return models.Token.objects.none()
    own = Q(person=caller.name) | Q(acts_for=caller.name)
    return models.Token.objects.filter(own | Q(agent__in=visible_agents(world, caller)))


def addressed_escalations(world: World, caller: Caller) -> QuerySet[models.Escalation]:
    told = _naming(models.Recipient.objects.filter(escalation=OuterRef("pk")), "person", [caller.name])
    return visible_escalations(world, caller).filter(told, status="open")


def candidate_runs(world: World, caller: Caller, most: int) -> list[str] | None:
    """Ids that include those of all the runs that they see, or None if that takes more than `most`.

    `visible_runs` tests each run in turn, so a list would read every run for someone who sees few of them.
    This starts from the person instead, and stops early for someone who sees many.
    """
    person = _person(world, caller)
    if person is None or reads_all(world, caller):
        return None
    direct = (Q(owner=caller.name), Q(agent__in=_backed_up_by(caller)))
    controlled = [models.Run.objects.filter(condition).values_list("id") for condition in direct]
    sources: tuple[QuerySet[Any, Any], ...] = (
        *controlled,
        models.NamedApprover.objects.filter(name__in=person.handles).values_list("approval__run"),
        models.Guest.objects.filter(person=caller.name).values_list("run"),
        *(models.Ancestry.objects.filter(ancestor__in=above).values_list("run") for above in controlled),
    )
    found = [run_id for (run_id,) in sources[0].union(*sources[1:], all=True)[: most + 1]]
    return sorted(set(found)) if len(found) <= most else None


def _sees(world: World, caller: Caller) -> Q:
    """Of a run."""
    if caller.scope == "signal":
        return Q(pk__in=[])
    if reads_all(world, caller):
        return Q()
    if caller.kind == "agent":
        return Q(agent=caller.name) | _above(Q(ancestor__agent=caller.name))
    if (person := _person(world, caller)) is None:
        return Q(pk__in=[])
    named = _naming(models.NamedApprover.objects.filter(approval__run=OuterRef("pk")), "name", person.handles)
    guest = _naming(models.Guest.objects.filter(run=OuterRef("pk")), "person", [caller.name])
    return _controls(caller) | named | guest


def _addresses(world: World, caller: Caller, *, voting: bool = False) -> Q:
    person = _person(world, caller)
    names = models.NamedApprover.objects.filter(approval=OuterRef("pk"))
    named = _naming(names, "name", person.handles if person else ())
    return Q(Q(asks_controllers=True), _its_run(_controls(caller, voting=voting))) | named


def _controls(caller: Caller, *, voting: bool = False) -> Q:
    """`voting` leaves out an administrator who only made themselves the owner."""

    def directly(path: str) -> Q:
        owns = Q(**{f"{path}owner": caller.name})
        if voting:  # the column is JSON text, and ends with the present owner
            owns &= ~Q(**{f"{path}ownerships__endswith": '"may_vote":false}]'})
        return owns | Q(**{f"{path}agent__in": _backed_up_by(caller)})

    return directly("") | _above(directly("ancestor__"))


def _its_run(condition: Q) -> Q:
    """Not a join, for which PostgreSQL may test every run."""
    return any_of(models.Run.objects.filter(condition, pk=OuterRef("run"))) if condition else condition


def _above(condition: Q) -> Q:
    return Q(parent__isnull=False) & any_of(models.Ancestry.objects.filter(condition, run=OuterRef("pk")))


def _naming(rows: QuerySet[Any], column: str, names: Iterable[str]) -> Q:
    """The column's own index must not be used: it leads through every row that ever named them."""
    return any_of(rows.alias(named=unindexed(column)).filter(named__in=names))


def _backed_up_by(caller: Caller) -> QuerySet[models.Backup, Any]:
    return models.Backup.objects.filter(person=caller.name).values("agent")


class RoleBackend(ModelBackend):
    """Signs people in, and answers Django's permission checks from their roles."""

    def has_perm(self, user_obj: Any, perm: str, obj: Any = None) -> bool:
        is_reader = user_obj.is_active and (user_obj.is_auditor or user_obj.is_administrator)
        return bool(is_reader and perm in ("audit.view_entry", "approvals.view_person"))
