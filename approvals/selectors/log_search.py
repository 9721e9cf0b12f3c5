"""A page of the log, at a cost that does not grow with it.

One filter picks the index that is walked. The others are tested on each entry met, for a limited number of entries.
"""

from datetime import datetime
from functools import reduce
from operator import or_
from typing import NamedTuple

from django.db.models import Q, QuerySet
from django.db.models.functions import Substr
from django.db.models.lookups import IContains

from approvals import access, models
from approvals.access import Caller
from approvals.models.plans import unplanned
from approvals.models.store import stored_state
from approvals.selectors import sizes
from approvals.selectors.log_filters import Filters
from audit import jsontext
from audit.format import payload_text
from audit.models import Entry

PAGE = 50
REACH, FAR_REACH = 10_000, 100_000
_AFTER_SALT = payload_text(None).index("null") + 1


class Mark(NamedTuple):
    """A place in the order of time. With an `id` of 0, it comes before every entry of that moment."""

    time: datetime
    id: int = 0


class Found(NamedTuple):
    """`older` is where the next page starts. With `gave_up`, it is as far back as this one looked."""

    entries: list[Entry]
    older: Mark | None
    gave_up: bool = False


def page(caller: Caller, filters: Filters, before: Mark | None = None, *, far: bool = False) -> Found:
    """The newest entries that match."""
    access.require_reader(stored_state(), caller)
    walks, tests = _plan(filters)
    start, until = (Mark(moment) if moment else None for moment in (filters.since, filters.until))
    end = min(before, until) if before and until else before or until
    edge = _edge(walks, start, end, FAR_REACH if far else REACH) if tests else None
    matching = between(edge or start, end).filter(*map(unplanned, tests)).order_by("-time", "-id")
    # A query for each walk: joined by OR, PostgreSQL would scan the table.
    newest = (matching.filter(walk).values_list("time", "id")[: PAGE + 1] for walk in walks)
    marks = sorted({Mark(*row) for rows in newest for row in rows}, reverse=True)
    entries = newest_of([mark.id for mark in marks[:PAGE]])
    if len(marks) > len(entries):
        return Found(entries, marks[len(entries) - 1])
    return Found(entries, edge, gave_up=edge is not None)


def newest_of(ids: list[int]) -> list[Entry]:
    """As many as make a page, given the newest first."""
    size = dict(sizes.measured(Entry.objects.filter(id__in=ids)).values_list("id", "size"))
    fitting = ids[: sizes.fitting(map(size.__getitem__, ids))[0]]
    found = Entry.objects.select_related("payload").in_bulk(fitting)
    return [found[entry_id] for entry_id in fitting]


def between(start: Mark | None, end: Mark | None) -> QuerySet[Entry]:
    """From `start`, up to but not including `end`."""
    entries = Entry.objects.all()
    if start:
        entries = entries.filter(time__gte=start.time).exclude(time=start.time, id__lt=start.id)
    if end:
        entries = entries.filter(time__lte=end.time).exclude(time=end.time, id__gte=end.id)
    return entries


def _plan(filters: Filters) -> tuple[list[Q], list[Q]]:
    """Each walk has an index. One query for several types would sort all their entries, so each is a walk."""
    narrowest_first = [
        [Q(stream=f"run:{filters.run}")] if filters.run else [],
        _of_person(filters.person) if filters.person else [],
        [Q(type=name) for name in filters.types],
        [Q(agent=filters.agent)] if filters.agent else [],
    ]
    walks, *others = [either for either in narrowest_first if either] or [[Q()]]
    return walks, [*(reduce(or_, either) for either in others), *([_mentions(filters.text)] if filters.text else [])]


def _of_person(name: str) -> list[Q]:
    tokens = models.Token.objects.filter(Q(person=name) | Q(acts_for=name)).values_list("id", flat=True)
    account = [f"person:{name}", *(f"token:{token}" for token in tokens)]
    return [Q(actor_kind="person", actor_name=name), Q(stream__in=account)]


def _mentions(text: str) -> Q:
    as_stored = jsontext.dumps(text)[1:-1]
    spellings = {as_stored, text} if text.isprintable() else {as_stored}
    data = (Q(IContains(Substr("payload__text", _AFTER_SALT), spelling)) for spelling in spellings)
    # The null test makes the join an outer one, so that an erased entry is still found by its other columns.
    found = Q(reduce(or_, data), payload__isnull=False)
    return found | Q(actor_name__icontains=as_stored) | Q(stream__icontains=as_stored) | Q(type__icontains=as_stored)


def _edge(walks: list[Q], start: Mark | None, end: Mark | None, reach: int) -> Mark | None:
    """How far back all the walks together get within `reach` entries, unless they all get to the start."""
    share = max(reach // len(walks), 1)
    marks = between(start, end).order_by("-time", "-id").values_list("time", "id")
    last_and_next = (list(marks.filter(walk)[share - 1 : share + 1]) for walk in walks)
    return max((Mark(*pair[0]) for pair in last_and_next if len(pair) == 2), default=None)
