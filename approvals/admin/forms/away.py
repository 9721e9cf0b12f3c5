"""Going away, and coming back."""

from datetime import date, timedelta
from typing import Any

from django import forms
from django.utils import timezone

from approvals import models
from approvals.access import Caller
from approvals.actions import people
from approvals.admin.forms.base import ReasonedForm
from approvals.configfile.notifications import end_of
from approvals.contract.state import Away, Person

_LONGEST = timedelta(days=2 * 365)


class GoAway(ReasonedForm):
    presets = ("On holiday", "Travelling", "On leave")

    def __init__(self, data: Any, caller: Caller, person: Person) -> None:
        super().__init__(data)
        self.caller, self.person = caller, person
        others = models.Person.objects.filter(is_active=True).exclude(username=person.username).order_by("username")
        choices = [("", "Choose a person"), *((name, name) for name in others.values_list("username", flat=True))]
        self.fields["stand_in"] = forms.ChoiceField(
            label="Stand-in", choices=choices, initial=person.away and person.away.stand_in
        )
        self.fields["until"] = forms.DateField(
            label="Last day away",
            widget=forms.DateInput({"type": "date", "min": timezone.localdate().isoformat()}),
            help_text=f"It starts now, and ends with that day, in {timezone.get_current_timezone_name()}.",
        )

    def clean_until(self) -> date:
        day: date = self.cleaned_data["until"]
        if not timezone.localdate() <= day <= timezone.localdate() + _LONGEST:
            raise forms.ValidationError("Choose today, or a day in the next two years.")
        return day

    def act(self) -> None:
        away = Away(stand_in=self.cleaned_data["stand_in"], until=end_of(self.cleaned_data["until"]))
        people.set_away(self.caller, self.person.username, away, self.why)


class ComeBack(ReasonedForm):
    presets = ("Back early", "Set by mistake")

    def __init__(self, data: Any, caller: Caller, person: Person) -> None:
        super().__init__(data)
        self.caller, self.person = caller, person

    def act(self) -> None:
        people.set_away(self.caller, self.person.username, None, self.why)
