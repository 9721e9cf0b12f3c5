"""The requests that wait for a person, narrowed by the inbox's filters, with like ones together."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.db.models.lookups import IContains
from django.utils import timezone

from approvals import masking, models
from approvals.domain.policy.rules import digest
from approvals.selectors.abridged import abridged
from audit import jsontext

MOST_SORTED = 2000
_SMALLEST_GROUP = 3
AGES = {
    "new": ("Under 10 minutes", timedelta(), timedelta(minutes=10)),
    "10m": ("Over 10 minutes", timedelta(minutes=10), timedelta.max),
    "1h": ("Over an hour", timedelta(hours=1), timedelta.max),
    "8h": ("Over 8 hours", timedelta(hours=8), timedelta.max),
}


class Filters(NamedTuple):
    q: str = ""
    agent: str = ""
    tool: str = ""
    rule: str = ""
    person: str = ""
    age: str = ""

    @classmethod
    def of(cls, query: Mapping[str, Any]) -> "Filters":
        return cls(*(query.get(name, "").replace("\x00", "").strip()[:200] for name in cls._fields))

    @property
    def given(self) -> dict[str, str]:
        return {name: value for name, value in self._asdict().items() if value}


class Waiting(NamedTuple):
    """A request, without what may be large. Each of `facets` is what a filter of that name compares."""

    token: str
    requested_at: datetime
    facets: dict[str, tuple[str, ...]]
    likeness: str | None  # a question is like no other


class Group(NamedTuple):
    """Requests of one agent for one tool, held by the same rules. One that stands alone has no `likeness`."""

    likeness: str | None
    tokens: list[str]


class Sorted:
    """Of the first `MOST_SORTED` in the order given."""

    def __init__(self, requests: QuerySet[models.Approval], filters: Filters) -> None:
        self.filters = filters
        columns = ("token", "requested_at", "run__agent", "tool", "run__acts_for", "rules")
        self._all = [_waiting(*row) for row in requests.values_list(*columns)[:MOST_SORTED]]
        self.count = len(self._all) if len(self._all) < MOST_SORTED else requests.count()
        self.beyond = self.count - len(self._all)

    @cached_property
    def matching(self) -> list[Waiting]:
        filters, now = self.filters, timezone.now()
        _, least, most = AGES.get(filters.age, ("", timedelta.min, timedelta.max))
        found = [
            one
            for one in self._all
            if least <= now - one.requested_at < most
            and all(value in one.facets[name] for name, value in filters.given.items() if name in one.facets)
        ]
        if not filters.q:
            return found
        hits = _holding(filters.q, found)
        return [one for one in found if one.token in hits]

    @cached_property
    def groups(self) -> list[Group]:
        """Each stands where its first request would."""
        sizes = Counter(one.likeness for one in self.matching)
        members: dict[tuple[str | None, str], list[str]] = defaultdict(list)
        for one in self.matching:
            is_grouped = one.likeness and sizes[one.likeness] >= _SMALLEST_GROUP
            members[(one.likeness, "") if is_grouped else (None, one.token)].append(one.token)
        return [Group(likeness, tokens) for (likeness, _), tokens in members.items()]

    def like(self, likeness: str) -> list[str]:
        return [one.token for one in self.matching if one.likeness == likeness]

    @property
    def choices(self) -> list[tuple[str, str, list[tuple[str, int]]]]:
        """For each filter that has any to offer: its name, its value, and the values with their counts."""
        offered = []
        for name in ("agent", "tool", "rule", "person"):
            chosen = getattr(self.filters, name)
            counts = Counter(value for one in self._all for value in one.facets[name])
            plain = {value: count for value, count in counts.most_common(200) if _is_plain(value)}
            if values := {**({chosen: 0} if chosen else {}), **plain}:
                offered.append((name, chosen, sorted(values.items())))
        return offered


def _is_plain(name: str) -> bool:
    """An option's value cannot be masked or marked. The search finds the others."""
    return name.isprintable() and masking.text(name) == name


def _waiting(token: str, at: datetime, agent: str, tool: str | None, person: str | None, rules: Any) -> Waiting:
    facets: dict[str, list[Any]] = {
        "agent": [agent],
        "tool": [tool],
        "person": [person],
        "rule": [rule.name for rule in rules],
    }
    likeness = tool and digest(agent, tool, sorted({rule.id for rule in rules}))
    named = {name: tuple(dict.fromkeys(filter(None, values))) for name, values in facets.items()}
    return Waiting(token, at, named, likeness)


def _holding(sought: str, among: list[Waiting]) -> set[str]:
    """Those with every word in what their page would show. A masked credential is not searched."""
    words = [jsontext.dumps(word)[1:-1].casefold() for word in sought.split()]
    rows = models.Approval.objects.filter(token__in=[one.token for one in among])
    columns = ("tool", "args", "question", "reason", "rules", "run__declared", "run__agent__name", "run__acts_for")
    for word in filter(str.isascii, words):  # SQLite folds the case of no other letters
        rows = rows.filter(Q(*(_has(column, word) for column in columns), _connector=Q.OR))
    approvals = abridged(rows)
    runs = {run.id: run for run in abridged(models.Run.objects.filter(id__in={one.run for one in approvals}))}
    found = set()
    for approval in (one for one in approvals if one.run in runs):
        run, prompt = runs[approval.run], approval.question and approval.question.prompt
        said = [approval.tool, approval.args, prompt, approval.reason, approval.rule_names, run.declared.intent]
        text = jsontext.dumps(masking.value([part for part in (*said, run.agent, run.acts_for) if part])).casefold()
        if all(word in text for word in words):
            found.add(approval.token)
    return found


def _has(column: str, word: str) -> IContains:
    return IContains(Cast(column, TextField()), word)
