"""What needs a person now. The database picks and counts, and only the rows that a page shows are loaded."""

from functools import cached_property, reduce
from operator import or_
from typing import Any

from django.db.models import Exists, Func, IntegerField, OuterRef, Q, QuerySet, Value
from django.utils import timezone

from approvals import access, models
from approvals.access import Caller
from approvals.domain.approvals import notifications
from approvals.domain.records import Person
from approvals.domain.state import State
from approvals.models.plans import any_of
from approvals.models.store import as_records
from approvals.selectors.inbox_rows import as_rows
from approvals.selectors.signs import Signs

_BADGE = 99
# Only the rules can tell whether a vote is spent. Past this many, a request stays among those to decide.
_BALLOTS = 100
_SOONEST = ("expires_at", "token")
_ASKING = ("requests", "unknown", "escalations", "obligations", "standing_in")
_SECTIONS = (*_ASKING, "voted", "sleepers")
_COUNT = Func(template="COUNT(*)", output_field=IntegerField())  # Django's `Count` would count each row by itself


class Inbox:
    """A query of `access` is slow to build and plan, so `signs` first tell which could match any row."""

    def __init__(self, caller: Caller, state: State, signs: Signs) -> None:
        self._caller, self._state, self._signs = caller, state, signs

    @cached_property
    def requests(self) -> QuerySet[models.Approval]:
        return self._decidable.exclude(token__in=self._spent).order_by(*_SOONEST)

    @cached_property
    def voted(self) -> QuerySet[models.Approval]:
        return models.Approval.objects.filter(token__in=self._spent).order_by(*_SOONEST)

    @cached_property
    def stands_in_for(self) -> list[Person]:
        state, me, now = self._state, self._caller.name, timezone.now()
        if not self._signs.absence:
            return []
        away = as_records(models.Person.objects.exclude(stand_in=None).exclude(username=me))
        for person in away:
            state.put(person)
        return [person for person in away if me in notifications.standing_in_for(state, [person.username], now)]

    @cached_property
    def standing_in(self) -> QuerySet[models.Approval]:
        """Those of someone away, on which this person has no vote."""
        theirs = [Inbox(Caller.person(one.username), self._state, self._signs).requests for one in self.stands_in_for]
        if not theirs:
            return models.Approval.objects.none()
        tokens = reduce(or_, (Q(token__in=requests.values("token")) for requests in theirs))
        seen = access.visible_approvals(self._state, self._caller).filter(tokens)
        return seen.exclude(token__in=self._decidable.values("token")).order_by(*_SOONEST)

    @cached_property
    def unknown(self) -> QuerySet[models.Step]:
        if not self._signs.doubt:
            return models.Step.objects.none()
        return access.unsettled_steps(self._state, self._caller).order_by("id")

    @cached_property
    def escalations(self) -> QuerySet[models.Escalation]:
        return self._told.exclude(kind="obligation")

    @cached_property
    def obligations(self) -> QuerySet[models.Escalation]:
        return self._told.filter(kind="obligation")

    @cached_property
    def sleepers(self) -> QuerySet[models.Run]:
        """The sleeping runs whose safety contact they are. These ask nothing of them, so the badge leaves them out."""
        if not self._signs.sleeper:
            return models.Run.objects.none()
        return models.Run.objects.filter(status="dormant", safety_contact=self._caller.name).order_by("due_at", "id")

    @cached_property
    def counts(self) -> dict[str, int]:
        """Of each section, by its name."""
        first, *others = (getattr(self, name).order_by().values_list(Value(name), _COUNT) for name in _SECTIONS)
        return dict.fromkeys(_SECTIONS, 0) | dict(first.union(*others, all=True))

    @cached_property
    def badge(self) -> str:
        """How many there are in all, or nothing. Every page shows it, so a count for it alone stops early."""
        if "counts" in vars(self):
            count = sum(self.counts[name] for name in _ASKING)
        else:
            sections = (self.requests, self.unknown, self._told, self.standing_in)
            first, *others = (rows.order_by().values_list(Value(1)) for rows in sections)
            count = len(first.union(*others, all=True)[: _BADGE + 1])
        return f"{_BADGE}+" if count > _BADGE else str(count or "")

    def rows(self, lists: dict[str, QuerySet[Any]]) -> dict[str, list[Any]]:
        return dict(zip(lists, as_rows(*lists.values(), any_grant=self._signs.grant), strict=True))

    @cached_property
    def _decidable(self) -> QuerySet[models.Approval]:
        if not self._signs.request:
            return models.Approval.objects.none()
        return access.decidable_approvals(self._state, self._caller)

    @cached_property
    def _told(self) -> QuerySet[models.Escalation]:
        """Less those whose request or step is listed itself."""
        if not self._signs.escalation:
            return models.Escalation.objects.none()
        its_step = {"run": OuterRef("run"), "key": OuterRef("subject")}
        listed = Q(Exists(self._decidable.filter(**its_step)), kind="unanswered")
        listed |= Q(Exists(self.unknown.filter(**its_step)), kind="unknown_outcome")
        return access.addressed_escalations(self._state, self._caller).filter(~listed).order_by("raised_at", "id")

    @cached_property
    def _spent(self) -> list[str]:
        """The requests that have their vote, or their standing grant's, and need another."""
        if not (self._signs.vote or self._signs.grant):
            return []
        name = self._caller.name
        usable = models.Grant.objects.filter(author=name, usable_until__gt=timezone.now())
        step = models.Step.objects.filter(run=OuterRef("run"), key=OuterRef("key"))
        granted = any_of(step.filter(Q(agent__in=usable.values("agent")) | ~Q(grants=())))
        voted = any_of(models.Voter.objects.filter(approval=OuterRef("pk"), name=name))
        cast = self._decidable.filter(voted | granted)
        [ballots] = as_rows(cast.order_by(*_SOONEST)[:_BALLOTS])
        return [request.approval.token for request in ballots if request.ballot.spent_vote(name)]
