"""The same answers as queries, for lists."""

from collections.abc import Iterable
from typing import Any, TypeVar

from django.db.models import Model, OuterRef, Q, QuerySet, Subquery

from approvals import models
from approvals.access.callers import Caller, person_of, reads_all, why_not_write
from approvals.domain.state import State
from approvals.models.agents import AgentQuerySet
from approvals.models.plans import IN_DOUBT, any_of, unindexed

M = TypeVar("M", bound=Model)


def visible_runs(state: State, caller: Caller) -> QuerySet[models.Run]:
    return models.Run.objects.filter(_sees(state, caller))


def of_visible_runs(state: State, caller: Caller, model: type[M]) -> QuerySet[M]:
    """The rows of any table that has a `run`."""
    return model._default_manager.filter(_its_run(_sees(state, caller)))


def visible_approvals(state: State, caller: Caller) -> QuerySet[models.Approval]:
    return of_visible_runs(state, caller, models.Approval)


def visible_escalations(state: State, caller: Caller) -> QuerySet[models.Escalation]:
    return of_visible_runs(state, caller, models.Escalation)


def visible_agents(state: State, caller: Caller) -> AgentQuerySet:
    if reads_all(state, caller):
        return models.Agent.objects.all()
    if caller.kind == "agent":
        return models.Agent.objects.filter(name=caller.name)
    if person_of(state, caller) is None:
        return models.Agent.objects.none()
    return agents_of(caller.name)


def agents_of(username: str) -> AgentQuerySet:
    """Those that they own or back up."""
    return models.Agent.objects.filter(Q(owner=username) | Q(name__in=_backed_up_by(username)))


def decidable_approvals(state: State, caller: Caller) -> QuerySet[models.Approval]:
    """The pending approvals to which `why_not_decide` has no objection."""
    person = person_of(state, caller)
    if person is None or why_not_write(caller):
        return models.Approval.objects.none()
    pending, confirms = models.Approval.objects.filter(status="pending"), Q(confirmer=caller.name)
    if not person.is_approver:
        return pending.filter(confirms)
    step = models.Step.objects.filter(run=OuterRef("run"), key=OuterRef("key"), acts_for=caller.name)
    represented = _its_run(Q(acts_for=caller.name) | _above(Q(ancestor__acts_for=caller.name))) | any_of(step)
    return pending.filter(Q(addressed_to(state, caller, voting=True), ~represented) | confirms)


def unsettled_steps(state: State, caller: Caller) -> QuerySet[models.Step]:
    """The steps of unknown outcome that this person may settle."""
    if person_of(state, caller) is None or why_not_write(caller):
        return models.Step.objects.none()
    # Each has an escalation until it is settled, and those are far fewer than steps.
    doubts = models.Escalation.objects.filter(_its_run(_controls(caller)), IN_DOUBT)
    step = models.Step.objects.filter(run=OuterRef("run"), key=OuterRef("subject"), state="unknown")
    return models.Step.objects.filter(id__in=doubts.values(step=Subquery(step.values("id"))))


def visible_grants(state: State, caller: Caller) -> QuerySet[models.Grant]:
    """Their own, and those on the agents that they may see. An agent is not shown what would let it through."""
    if caller.kind == "agent" or caller.scope == "signal":
        return models.Grant.objects.none()
    return models.Grant.objects.filter(Q(author=caller.name) | Q(agent__in=visible_agents(state, caller)))


def visible_tokens(state: State, caller: Caller) -> QuerySet[models.Token]:
    if reads_all(state, caller):
        return models.Token.objects.all()
    if person_of(state, caller) is None:
        return models.Token.objects.none()
    own = Q(person=caller.name) | Q(acts_for=caller.name)
    return models.Token.objects.filter(own | Q(agent__in=visible_agents(state, caller)))


def addressed_escalations(state: State, caller: Caller) -> QuerySet[models.Escalation]:
    told = _naming(models.Recipient.objects.filter(escalation=OuterRef("pk")), "person", [caller.name])
    return visible_escalations(state, caller).filter(told, status="open")


def candidate_runs(state: State, caller: Caller, most: int) -> list[str] | None:
    """Ids that include those of all the runs that they see, or None if that takes more than `most`.

    `visible_runs` tests each run in turn, so a list would read every run for someone who sees few of them.
    This starts from the person instead, and stops early for someone who sees many.
    """
    person = person_of(state, caller)
    if person is None or reads_all(state, caller):
        return None
    controlled: list[QuerySet[Any, Any]] = [
        models.Ownership.objects.filter(person=caller.name).order_by().values_list("run"),
        models.Run.objects.filter(agent__in=_backed_up_by(caller.name)).values_list("id"),
    ]
    sources: tuple[QuerySet[Any, Any], ...] = (
        *controlled,
        models.NamedApprover.objects.filter(name__in=person.handles).values_list("approval__run"),
        models.Guest.objects.filter(person=caller.name).values_list("run"),
        *(models.Ancestry.objects.filter(ancestor__in=above).values_list("run") for above in controlled),
    )
    found = [run_id for (run_id,) in sources[0].union(*sources[1:], all=True)[: most + 1]]
    return sorted(set(found)) if len(found) <= most else None


def addressed_to(state: State, caller: Caller, *, voting: bool = False) -> Q:
    """Of an approval: its rules name them, or ask those who control its run."""
    person = person_of(state, caller)
    names = models.NamedApprover.objects.filter(approval=OuterRef("pk"))
    named = _naming(names, "name", person.handles if person else ())
    return Q(Q(asks_controllers=True), _its_run(_controls(caller, voting=voting))) | named


def _sees(state: State, caller: Caller) -> Q:
    """Of a run."""
    if caller.scope == "signal":
        return Q(pk__in=[])
    if reads_all(state, caller):
        return Q()
    if caller.kind == "agent":
        own = {"agent": caller.name, **({"acts_for": caller.acts_for} if caller.acts_for else {})}
        return Q(**own) | _above(Q(**{f"ancestor__{column}": value for column, value in own.items()}))
    if (person := person_of(state, caller)) is None:
        return Q(pk__in=[])
    named = _naming(models.NamedApprover.objects.filter(approval__run=OuterRef("pk")), "name", person.handles)
    guest = _naming(models.Guest.objects.filter(run=OuterRef("pk")), "person", [caller.name])
    ownerships = models.Ownership.objects.filter(run=OuterRef("pk"))
    above = models.Ownership.objects.filter(run=OuterRef("ancestor"))
    once_owned = _naming(ownerships, "person", [caller.name]) | _above(_naming(above, "person", [caller.name]))
    return _controls(caller) | named | guest | once_owned


def _controls(caller: Caller, *, voting: bool = False) -> Q:
    """`voting` leaves out an administrator who only made themselves the owner."""

    def directly(path: str) -> Q:
        owns = Q(**{f"{path}owner": caller.name})
        if voting:
            owns &= Q(**{f"{path}owner_may_vote": True})
        return owns | Q(**{f"{path}agent__in": _backed_up_by(caller.name)})

    return directly("") | _above(directly("ancestor__"))


def _its_run(condition: Q) -> Q:
    """Not a join, for which PostgreSQL may test every run."""
    return any_of(models.Run.objects.filter(condition, pk=OuterRef("run"))) if condition else condition


def _above(condition: Q) -> Q:
    return Q(parent__isnull=False) & any_of(models.Ancestry.objects.filter(condition, run=OuterRef("pk")))


def _naming(rows: QuerySet[Any], column: str, names: Iterable[str]) -> Q:
    """The column's own index must not be used: it leads through every row that ever named them."""
    return any_of(rows.alias(named=unindexed(column)).filter(named__in=names))


def _backed_up_by(username: str) -> QuerySet[models.Backup, Any]:
    groups = models.Membership.objects.filter(person=username).values("group")
    return models.Backup.objects.filter(Q(person=username) | Q(group__in=groups)).values("agent")
