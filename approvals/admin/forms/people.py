"""Adding and changing people, and what they sign in with."""

from typing import Any

from django import forms
from django.http import HttpRequest
from msgspec.structs import replace

from approvals.access import Caller
from approvals.actions import accounts, people
from approvals.admin.forms.base import ReasonedForm
from approvals.admin.forms.choices import Ticks
from approvals.admin.forms.parsed import Lines, Parsed
from approvals.admin.forms.settings import SettingsForm
from approvals.configfile import names
from approvals.contract.refusals import Conflict
from approvals.contract.state import Person, PersonSettings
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


class Reactivate(PersonAction):
    presets = ("They are back", "Deactivated by mistake")

    def act(self) -> None:
        people.change(self.caller, self.username, lambda settings: replace(settings, active=True), self.why)
