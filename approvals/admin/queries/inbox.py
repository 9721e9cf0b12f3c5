"""What needs a person now. The database picks and counts, and only the rows that a page shows are loaded."""

from functools import cached_property, reduce
from operator import or_
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone

from approvals import access, models
from approvals.access import Caller
from approvals.admin.pages import caller_of
from approvals.admin.queries.abridged import abridged
from approvals.admin.queries.ballots import Ballot
from approvals.admin.queries.preloading import world_around
from approvals.admin.queries.subjects import steps_at
from approvals.contract import escalations, notifications
from approvals.contract.state import Approval, Escalation, Run, Step
from approvals.contract.state.escalations import ABOUT_A_STEP
from approvals.contract.turn import SYSTEM, Turn
from approvals.contract.world import World
from approvals.models.plans import IN_DOUBT, any_of
from approvals.models.store import records, stored_world
from audit import jsontext

_BADGE = 99
# Only the rules can tell whether a vote is spent. Past this many, a request stays among those to decide.
_BALLOTS = 100
_SOONEST = ("expires_at", "token")


class Request(NamedTuple):
    approval: Approval
    run: Run
    told_next: list[str]
    ballot: Ballot


class Inbox:
    """A query of `access` is slow to build and plan, so a plain one first asks whether any row could match."""

    def __init__(self, caller: Caller) -> None:
        self._caller, self._world = caller, stored_world()

    @cached_property
    def requests(self) -> QuerySet[models.Approval]:
        return self._decidable.exclude(token__in=self._spent).order_by(*_SOONEST)

    @cached_property
    def voted(self) -> QuerySet[models.Approval]:
        return models.Approval.objects.filter(token__in=self._spent).order_by(*_SOONEST)

    @cached_property
    def standing_in(self) -> QuerySet[models.Approval]:
        """Those of someone away, on which this person has no vote."""
        theirs = [Inbox(Caller.person(name)).requests for name in _stands_in_for(self._world, self._caller)]
        if not theirs:
            return models.Approval.objects.none()
        tokens = reduce(or_, (Q(token__in=requests.values("token")) for requests in theirs))
        seen = access.visible_approvals(self._world, self._caller).filter(tokens)
        return seen.exclude(token__in=self._decidable.values("token")).order_by(*_SOONEST)

    @cached_property
    def unknown(self) -> QuerySet[models.Step]:
        if not models.Escalation.objects.filter(IN_DOUBT).exists():
            return models.Step.objects.none()
        return access.unsettled_steps(self._world, self._caller).order_by("id")

    @cached_property
    def escalations(self) -> QuerySet[models.Escalation]:
        return self._told.exclude(kind="obligation")

    @cached_property
    def obligations(self) -> QuerySet[models.Escalation]:
        return self._told.filter(kind="obligation")

    @cached_property
    def badge(self) -> str:
        """How many there are in all, or nothing. Every page shows it, so the count stops early."""
        count = 0
        for rows in (self.requests, self.unknown, self._told, self.standing_in):
            count += rows.order_by().values("pk")[: _BADGE + 1].count()
        return f"{_BADGE}+" if count > _BADGE else str(count or "")

    @cached_property
    def _decidable(self) -> QuerySet[models.Approval]:
        if not models.Approval.objects.filter(status="pending").exists():
            return models.Approval.objects.none()
        return access.decidable_approvals(self._world, self._caller)

    @cached_property
    def _told(self) -> QuerySet[models.Escalation]:
        """Less those whose request or step is listed itself."""
        if not models.Escalation.objects.filter(status="open").exists():
            return models.Escalation.objects.none()
        its_step = {"run": OuterRef("run"), "key": OuterRef("subject")}
        listed = Q(Exists(self._decidable.filter(**its_step)), kind="unanswered")
        listed |= Q(Exists(self.unknown.filter(**its_step)), kind="unknown_outcome")
        return access.addressed_escalations(self._world, self._caller).filter(~listed).order_by("raised_at", "id")

    @cached_property
    def _spent(self) -> list[str]:
        """The requests that have their vote, or their standing grant's, and need another."""
        name = self._caller.name
        usable = models.Grant.objects.filter(author=name, usable_until__gt=timezone.now())
        step = models.Step.objects.filter(run=OuterRef("run"), key=OuterRef("key"))
        granted = any_of(step.filter(Q(agent__in=usable.values("agent")) | ~Q(grants=())))
        voted = Q(votes__contains=f'"person":{jsontext.dumps(name)}')  # the column is JSON text
        cast = self._decidable.filter(voted | granted)
        ballots = as_requests(cast.order_by(*_SOONEST)[:_BALLOTS])
        return [request.approval.token for request in ballots if request.ballot.spent_vote(name)]


def inbox_of(request: HttpRequest) -> Inbox:
    """Worked out once a request, because the sidebar counts what the inbox lists."""
    if "inbox" not in vars(request):
        vars(request)["inbox"] = Inbox(caller_of(request))
    inbox: Inbox = vars(request)["inbox"]
    return inbox


def as_requests(rows: QuerySet[models.Approval]) -> list[Request]:
    approvals = abridged(rows)
    if not approvals:
        return []
    run_ids, keys = {approval.run for approval in approvals}, {approval.key for approval in approvals}
    steps = abridged(models.Step.objects.filter(run__in=run_ids, key__in=keys))
    named = [name for approval in approvals for name in approval.named_approvers]
    world, now = world_around(run_ids, named, [grant for step in steps for grant in step.grants]), timezone.now()
    for step in steps:
        world.put(step)
    return [Request(a, world.run(a.run), told_next(world, a), Ballot.of(world, a, now)) for a in approvals]


def with_runs(rows: QuerySet[Any]) -> list[tuple[Any, Run]]:
    """Steps, approvals or escalations, each beside its run. One that was erased meanwhile is left out."""
    found = records(rows) if rows.model is models.Escalation else abridged(rows)
    runs = {run.id: run for run in abridged(models.Run.objects.filter(id__in={record.run for record in found}))}
    return [(record, runs[record.run]) for record in found if record.run in runs]


def with_subjects(rows: QuerySet[models.Escalation]) -> list[tuple[Escalation, Run, Step | None]]:
    """Each beside its run, and the step that it is about if there is one."""
    found = with_runs(rows)
    steps = steps_at((told.run, told.subject) for told, _ in found if told.kind in ABOUT_A_STEP)
    return [(told, run, steps.get((told.run, told.subject))) for told, run in found]


def _stands_in_for(world: World, caller: Caller) -> list[str]:
    now = timezone.now()
    # The column is JSON text, where "not away" is the word null and not SQL's NULL.
    away = records(models.Person.objects.filter(away__startswith="{").exclude(username=caller.name))
    for person in away:
        world.put(person)
    return [p.username for p in away if caller.name in notifications.standing_in_for(world, [p.username], now)]


def sleepers_minded_by(caller: Caller) -> QuerySet[models.Run]:
    """The sleeping runs whose safety contact they are. These ask nothing of them, and so are not counted."""
    return models.Run.objects.filter(status="dormant", safety_contact=caller.name)


def told_next(world: World, approval: Approval) -> list[str]:
    if approval.status != "pending" or approval.escalates_at is None:
        return []
    levels = escalations.ladder(Turn(world, SYSTEM, timezone.now()), approval)
    level = escalations.next_level(levels, approval.escalation_level)
    return levels[level - 1] if level else []
