"""The audit log's filters, which live in the URL."""

from typing import Any
from urllib.parse import urlencode

from django.http import QueryDict
from django.utils import timezone

from approvals import models
from approvals.actions.auditing import filters

_KINDS = {
    "approvals": "Requests and decisions",
    "steps": "Steps",
    "control": "Pauses, edits and undos",
    "config": "Policy, people and tokens",
    "accounts": "Sign-ins and passwords",
    "grants": "Standing grants",
    "evidence": "Exports and verifications",
    "erasure": "Erasures and legal holds",
    "runs": "Runs",
    "sleeps": "Dormancy",
    "escalations": "Escalations and notices",
}
_LABELS = {"q": "Search"}


class FilterBar:
    def __init__(self, query: QueryDict, *others: str) -> None:
        """`others` name what the query may hold besides filters."""
        asked = {name: values for name, values in query.lists() if name not in others and any(values)}
        self.given = {name: values[-1] for name, values in asked.items()}
        self.filters, self.problems = filters.read(self.given)
        self.problems |= {name: "It can be given only once." for name, values in asked.items() if len(values) > 1}

    @property
    def query(self) -> str:
        return urlencode(self.given)

    @property
    def complaints(self) -> list[tuple[str, str]]:
        return [(_LABELS.get(name, name.capitalize()), problem) for name, problem in self.problems.items()]

    @property
    def today(self) -> str:
        return timezone.localdate().isoformat()

    @property
    def agents(self) -> Any:
        return models.Agent.objects.order_by("name").values_list("name", flat=True)

    @property
    def people(self) -> Any:
        return models.Person.objects.order_by("username").values_list("username", flat=True)

    @property
    def kinds(self) -> list[tuple[str, str, list[str]]]:
        types = filters.kinds()
        return [(kind, _KINDS.get(kind, kind.capitalize()), types[kind]) for kind in {**_KINDS, **types}]
