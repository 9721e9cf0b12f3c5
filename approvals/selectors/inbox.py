"""What needs a person now. The database picks and counts, and only the rows that a page shows are loaded."""

from datetime import datetime
from functools import cached_property, reduce
from operator import or_
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet, Value
from django.utils import timezone

from approvals import access, models
from approvals.access import Caller
from approvals.domain.approvals import escalations, notifications
from approvals.domain.approvals.records import ABOUT_A_STEP
from approvals.domain.context import SYSTEM, CommandContext
from approvals.domain.records import Approval, Escalation, Person, Run, Step
from approvals.domain.state import State
from approvals.models.plans import IN_DOUBT, any_of
from approvals.models.store import as_records
from approvals.selectors.abridged import abridged, steps_at
from approvals.selectors.ballots import Ballot
from approvals.selectors.preloading import state_around
from audit.statements import Prepared

_BADGE = 99
# Only the rules can tell whether a vote is spent. Past this many, a request stays among those to decide.
_BALLOTS = 100
_SOONEST = ("expires_at", "token")


_AWAY = models.Person.objects.exclude(stand_in=None)
_ANYONES = ("request", "vote", "grant", "doubt", "escalation", "away")


@Prepared
def _anyones(now: datetime) -> QuerySet[Any, Any]:
    """One row that says, for each of `_ANYONES`, whether there is such a thing."""
    pending, escalations = models.Approval.objects.filter(status="pending"), models.Escalation.objects
    step = models.Step.objects.filter(run=OuterRef("run"), key=OuterRef("key"))
    kinds: tuple[QuerySet[Any], ...] = (
        pending,
        pending.filter(~Q(votes=()) | any_of(step.exclude(grants=()))),
        models.Grant.objects.filter(usable_until__gt=now),
        escalations.filter(IN_DOUBT),
        escalations.filter(status="open"),
        _AWAY,
    )
    return models.Person.objects.values_list(*map(Exists, kinds))[:1]


class Request(NamedTuple):
    approval: Approval
    run: Run
    step: Step
    told_next: list[str]
    ballot: Ballot


class Inbox:
    """A query of `access` is slow to build and plan, so a plain one first asks which could match any row."""

    def __init__(self, caller: Caller, state: State) -> None:
        self._caller, self._state = caller, state

    @cached_property
    def requests(self) -> QuerySet[models.Approval]:
        return self._decidable.exclude(token__in=self._spent).order_by(*_SOONEST)

    @cached_property
    def voted(self) -> QuerySet[models.Approval]:
        return models.Approval.objects.filter(token__in=self._spent).order_by(*_SOONEST)

    @cached_property
    def stands_in_for(self) -> list[Person]:
        state, me, now = self._state, self._caller.name, timezone.now()
        away = as_records(_AWAY.exclude(username=me)) if "away" in self._there_is else []
        for person in away:
            state.put(person)
        return [person for person in away if me in notifications.standing_in_for(state, [person.username], now)]

    @cached_property
    def standing_in(self) -> QuerySet[models.Approval]:
        """Those of someone away, on which this person has no vote."""
        theirs = [Inbox(Caller.person(person.username), self._state).requests for person in self.stands_in_for]
        if not theirs:
            return models.Approval.objects.none()
        tokens = reduce(or_, (Q(token__in=requests.values("token")) for requests in theirs))
        seen = access.visible_approvals(self._state, self._caller).filter(tokens)
        return seen.exclude(token__in=self._decidable.values("token")).order_by(*_SOONEST)

    @cached_property
    def unknown(self) -> QuerySet[models.Step]:
        if "doubt" not in self._there_is:
            return models.Step.objects.none()
        return access.unsettled_steps(self._state, self._caller).order_by("id")

    @cached_property
    def escalations(self) -> QuerySet[models.Escalation]:
        return self._told.exclude(kind="obligation")

    @cached_property
    def obligations(self) -> QuerySet[models.Escalation]:
        return self._told.filter(kind="obligation")

    @cached_property
    def badge(self) -> str:
        """How many there are in all, or nothing. Every page shows it, so the count stops early."""
        sections = (self.requests, self.unknown, self._told, self.standing_in)
        first, *others = (rows.order_by().values_list(Value(1)) for rows in sections)
        count = len(first.union(*others, all=True)[: _BADGE + 1])
        return f"{_BADGE}+" if count > _BADGE else str(count or "")

    @cached_property
    def _there_is(self) -> set[str]:
        return {name for name, found in zip(_ANYONES, _anyones(timezone.now())[0], strict=True) if found}

    @cached_property
    def _decidable(self) -> QuerySet[models.Approval]:
        if "request" not in self._there_is:
            return models.Approval.objects.none()
        return access.decidable_approvals(self._state, self._caller)

    @cached_property
    def _told(self) -> QuerySet[models.Escalation]:
        """Less those whose request or step is listed itself."""
        if "escalation" not in self._there_is:
            return models.Escalation.objects.none()
        its_step = {"run": OuterRef("run"), "key": OuterRef("subject")}
        listed = Q(Exists(self._decidable.filter(**its_step)), kind="unanswered")
        listed |= Q(Exists(self.unknown.filter(**its_step)), kind="unknown_outcome")
        return access.addressed_escalations(self._state, self._caller).filter(~listed).order_by("raised_at", "id")

    @cached_property
    def _spent(self) -> list[str]:
        """The requests that have their vote, or their standing grant's, and need another."""
        if not self._there_is & {"vote", "grant"}:
            return []
        name = self._caller.name
        usable = models.Grant.objects.filter(author=name, usable_until__gt=timezone.now())
        step = models.Step.objects.filter(run=OuterRef("run"), key=OuterRef("key"))
        granted = any_of(step.filter(Q(agent__in=usable.values("agent")) | ~Q(grants=())))
        voted = any_of(models.Voter.objects.filter(approval=OuterRef("pk"), name=name))
        cast = self._decidable.filter(voted | granted)
        ballots = as_requests(cast.order_by(*_SOONEST)[:_BALLOTS])
        return [request.approval.token for request in ballots if request.ballot.spent_vote(name)]


def as_requests(rows: QuerySet[models.Approval]) -> list[Request]:
    approvals = abridged(rows)
    if not approvals:
        return []
    run_ids, keys = {approval.run for approval in approvals}, {approval.key for approval in approvals}
    steps = abridged(models.Step.objects.filter(run__in=run_ids, key__in=keys))
    named = [name for approval in approvals for name in approval.named_approvers]
    state, now = state_around(run_ids, named, [grant for step in steps for grant in step.grants]), timezone.now()
    for step in steps:
        state.put(step)
    return [
        Request(a, state.run(a.run), state.step_of(a), told_next(state, a), Ballot.of(state, a, now)) for a in approvals
    ]


def in_order(tokens: list[str]) -> list[Request]:
    found = {one.approval.token: one for one in as_requests(models.Approval.objects.filter(token__in=tokens))}
    return [found[token] for token in tokens if token in found]


def with_runs(rows: QuerySet[Any]) -> list[tuple[Any, Run]]:
    """Steps, approvals or escalations, each beside its run. One that was erased meanwhile is left out."""
    found = as_records(rows) if rows.model is models.Escalation else abridged(rows)
    runs = {run.id: run for run in abridged(models.Run.objects.filter(id__in={record.run for record in found}))}
    return [(record, runs[record.run]) for record in found if record.run in runs]


def with_subjects(rows: QuerySet[models.Escalation]) -> list[tuple[Escalation, Run, Step | None]]:
    """Each beside its run, and the step that it is about if there is one."""
    found = with_runs(rows)
    steps = steps_at((told.run, told.subject) for told, _ in found if told.kind in ABOUT_A_STEP)
    return [(told, run, steps.get((told.run, told.subject))) for told, run in found]


def dormant_runs_for_safety_contact(caller: Caller) -> QuerySet[models.Run]:
    """The sleeping runs whose safety contact they are. These ask nothing of them, and so are not counted."""
    return models.Run.objects.filter(status="dormant", safety_contact=caller.name)


def told_next(state: State, approval: Approval) -> list[str]:
    if approval.status != "pending" or approval.escalates_at is None:
        return []
    levels = escalations.ladder(CommandContext(state, SYSTEM, timezone.now()), approval)
    level = escalations.next_level(levels, approval.escalation_level)
    return levels[level - 1] if level else []
