"""Deactivating someone, once the sender has seen what it breaks."""

from functools import cached_property
from typing import Any

from django import forms

from approvals import models
from approvals.access import Caller
from approvals.actions import people
from approvals.admin.forms.base import ReasonedForm, digest
from approvals.admin.forms.choices import named
from approvals.contract.refusals import Conflict
from approvals.contract.state import Person

_NOBODY = "(nobody)"  # which no username can be


class Deactivate(ReasonedForm):
    presets = ("Left the company", "Moved to another team", "Their account may be compromised")
    reviewing = False

    def __init__(self, data: Any, caller: Caller, person: Person) -> None:
        super().__init__(data)
        self.caller, self.username = caller, person.username
        self.agents = list(
            models.Agent.objects.filter(owner=self.username).order_by("name").values_list("pk", flat=True)
        )
        self.open_runs = models.Run.objects.filter(owner=self.username, active=True).count()
        approvers = models.Person.objects.filter(is_active=True, is_approver=True).exclude(pk=self.username)
        self._heirs = list(approvers.values_list("pk", flat=True))
        if self.agents or self.open_runs:
            later = [(_NOBODY, "Nobody for now")] if person.is_active else []
            choices = [("", "Choose a person"), *named(self._heirs), *later]
            self.fields["heir"] = forms.ChoiceField(label="Who inherits them", choices=choices)

    @property
    def heir(self) -> str | None:
        chosen = self.data.get("heir")
        return chosen if "heir" in self.fields and chosen in self._heirs else None

    @property
    def needs_heir(self) -> bool:
        """Which quorums break depends on the heir, so they are shown once one is chosen."""
        return "heir" in self.fields and self.heir is None and self.data.get("heir") != _NOBODY

    @cached_property
    def departure(self) -> people.Departure:
        return people.foresee_departure(self.caller, self.username, self.heir)

    @property
    def seen(self) -> str:
        """Runs and votes are left out: on a busy portal they would never hold still for long enough."""
        return "" if self.needs_heir else digest([self.heir, self.agents, list(map(str, self.departure.broken_rules))])

    def submit(self) -> bool:
        self.reviewing = self.is_valid() and not self.data.get("seen")
        return not self.reviewing and super().submit()

    def act(self) -> None:
        if self.data.get("seen") != self.seen:
            raise Conflict("stale", "This now does something other than what you were shown. Check it, and send again.")
        people.deactivate(self.caller, self.username, self.heir, self.why)
