"""Adding, changing and deactivating people, their absences, and what they sign in with."""

from datetime import date, timedelta
from functools import cached_property
from typing import Any

from django import forms
from django.http import HttpRequest
from django.utils import timezone
from msgspec.structs import replace

from approvals import models
from approvals.access import Caller
from approvals.admin.forms.base import ReasonedForm, digest
from approvals.admin.forms.fields import Lines, Parsed, Ticks, named
from approvals.admin.forms.settings import SettingsForm
from approvals.commands import accounts, people
from approvals.configfile import names
from approvals.configfile.notifications import end_of
from approvals.domain.records import Away, Person, PersonSettings
from approvals.domain.refusals import Conflict
from approvals.signin import mail
from approvals.signin import people as signin

_ROLES = [
    ("approver", "Approver: may own agents, and vote where they are asked"),
    ("auditor", "Auditor: reads everything, and changes nothing"),
    ("administrator", "Administrator: reads everything, and configures the portal"),
]


class _PersonForm(SettingsForm[PersonSettings]):
    email = Parsed(
        names.email,
        if_empty="",
        widget=forms.EmailInput({"autocomplete": "off"}),
        help_text="Optional. They are notified here.",
    )
    roles = Ticks(choices=_ROLES)
    groups = Lines(names.group, help_text="One on each line. A rule can name a group as its approvers.")


class AddPerson(_PersonForm):
    presets = ("Joined the team", "Goes on call", "Audits us")
    field_order = ["username"]
    invitation: signin.Invitation | None = None

    username = Parsed(
        names.username, required=True, help_text="It cannot be changed, because the journal names them by it."
    )
    invite = forms.BooleanField(
        required=False,
        initial=True,
        label="Invite them now",
        help_text="The link is emailed if it can be, and is otherwise shown to you once.",
    )

    def __init__(self, data: Any, caller: Caller, request: HttpRequest) -> None:
        super().__init__(data, PersonSettings(roles=("approver",)))
        self.caller, self.request = caller, request

    def act(self) -> None:
        username = self.cleaned_data["username"]
        people.add(self.caller, username, self.filled(), self.why)
        if self.cleaned_data["invite"]:
            self.invitation = signin.invite(self.caller, username, self.why, request=self.request)


class EditPerson(_PersonForm):
    presets = ("Their job has changed", "They asked for it", "Correcting a mistake")

    def __init__(self, data: Any, caller: Caller, person: Person) -> None:
        super().__init__(data, person.settings)
        self.caller, self.username = caller, person.username
        self.fields["email"].help_text = (
            "Whoever reads this address can reset their password. "
            f"A change is spelt out in the journal{', and the old address is told' if mail.is_set_up() else ''}."
        )

    def act(self) -> None:
        old = people.change(self.caller, self.username, self.revise, self.why).email
        person = accounts.person_named(self.username)
        if person.email != old:
            new, person.email = person.email, old
            mail.send(person, "email_changed", by=self.caller.name, new=new, reason=self.why)


class PersonAction(ReasonedForm):
    def __init__(self, data: Any, caller: Caller, username: str) -> None:
        super().__init__(data)
        self.caller, self.username = caller, username


class Invite(PersonAction):
    presets = ("Joined the team", "The last link expired", "The last link was lost")
    invitation: signin.Invitation

    def __init__(self, data: Any, caller: Caller, username: str, request: HttpRequest, ways: signin.Methods) -> None:
        super().__init__(data, caller, username)
        self.request = request
        self.seen = ways.invited_until.isoformat() if ways.invited_until else ""

    def act(self) -> None:
        # Or reloading the page that shows a link would end the link that was just passed on.
        if self.seen and self.data.get("seen") != self.seen:
            raise Conflict("stale", "They were invited after this form was opened. Send again to replace that link.")
        self.invitation = signin.invite(self.caller, self.username, self.why, request=self.request)


class ResetSecondFactor(PersonAction):
    presets = ("They lost their phone and codes", "Their phone was stolen")

    def act(self) -> None:
        signin.reset_second_factor(self.caller, self.username, self.why)


class ConfirmHolder(PersonAction):
    presets = ("I spoke to them in person", "I called them")

    def __init__(self, data: Any, caller: Caller, person: Person) -> None:
        super().__init__(data, caller, person.username)
        self.seen = person.waits[-1].until.isoformat() if person.waits else ""

    def act(self) -> None:
        people.confirm(self.caller, self.username, self.data.get("seen", ""), self.why)


class Reactivate(PersonAction):
    presets = ("They are back", "Deactivated by mistake")

    def act(self) -> None:
        people.change(self.caller, self.username, lambda settings: replace(settings, active=True), self.why)


_NOBODY = "(nobody)"  # which no username can be


class Deactivate(ReasonedForm):
    presets = ("Left the company", "Moved to another team", "Their account may be compromised")
    reviewing = False

    def __init__(self, data: Any, caller: Caller, person: Person) -> None:
        super().__init__(data)
        self.caller, self.username = caller, person.username
        self.agents = list(
            models.Agent.objects.in_use().filter(owner=self.username).order_by("name").values_list("pk", flat=True)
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
