"""Adding and removing the places that notifications go to."""

from typing import Any

from django import forms
from msgspec.structs import replace

from approvals import models
from approvals.access import Caller
from approvals.admin.forms.base import ReasonedForm
from approvals.admin.forms.fields import MONO
from approvals.commands.destinations import Holder, add_destination, remove_destination, secret_in_use
from approvals.configfile import names
from approvals.domain.records import Destination
from approvals.domain.refusals import Invalid
from approvals.domain.team.records import EVENTS, USUAL_EVENTS
from approvals.notify import destinations
from approvals.slack import api


class _EchoesOnlyEmail(forms.TextInput):
    """A URL is a secret, so not even a refused form carries it back. An email address is none."""

    def format_value(self, value: Any) -> str | None:
        try:
            return names.email(value or "")
        except ValueError:
            return None


class AddDestination(ReasonedForm):
    presets = ("On call", "The team's channel", "Replacing another destination")
    secret, shares_secret = "", False

    kind = forms.ChoiceField(
        label="Send by",
        widget=forms.RadioSelect,
        initial="email",
        choices=[
            ("email", "Email"),
            ("apprise", "Apprise URL: Slack, Teams, PagerDuty and others"),
            ("webhook", "Standard Webhook, signed with a secret made for it"),
        ],
    )
    target = forms.CharField(
        label="Email address or URL",
        max_length=2000,
        widget=_EchoesOnlyEmail(MONO),
        help_text="Such as on-call@example.com, slack://TOKEN_A/TOKEN_B/TOKEN_C or https://example.com/hook. "
        "A URL is never shown again, even if this form is refused.",
    )
    arguments = forms.BooleanField(
        required=False,
        label="Include arguments",
        help_text="A step's arguments and an agent's questions may be private, and are otherwise left out.",
    )
    events = forms.MultipleChoiceField(
        required=False,
        label="A webhook is told of",
        widget=forms.CheckboxSelectMultiple,
        choices=list(EVENTS.items()),
        initial=USUAL_EVENTS,
    )

    def __init__(self, data: Any, caller: Caller, holder: Holder, name: str, present: tuple[Destination, ...]) -> None:
        super().__init__(data)
        self.caller, self.holder, self.name, self.present = caller, holder, name, present
        if holder == "audit":  # it is told of no step
            del self.fields["arguments"]
        if holder != "agent":
            del self.fields["events"]
        elif api.is_set_up():
            kind: Any = self.fields["kind"]
            kind.choices = [*kind.choices, ("slack", "The Slack app, in the channel with this ID")]
            self.fields["target"].label = "Email address, URL or channel ID"

    def clean_events(self) -> tuple[str, ...]:
        chosen = tuple(name for name in EVENTS if name in self.cleaned_data["events"])
        return () if chosen == USUAL_EVENTS or self.cleaned_data.get("kind") != "webhook" else chosen

    def act(self) -> None:
        kind, target = self.cleaned_data["kind"], self.cleaned_data["target"]
        in_use = secret_in_use(destinations.id_of(kind, target)) if kind == "webhook" else None
        secret = in_use or (destinations.new_secret() if kind == "webhook" else "")
        try:
            destination, address = destinations.make(
                kind, target, secret, arguments=bool(self.cleaned_data.get("arguments"))
            )
        except ValueError as error:
            hint = " For a URL, choose Apprise or a webhook above." if kind == "email" and "://" in target else ""
            raise Invalid("target", f"{error}{hint}") from None
        reason = self.why_without(target, "the URL") if address else self.why
        # Each sending makes a new secret, so reloading the page would otherwise add the webhook twice.
        if secret and any(
            held.url == target for held in models.Address.objects.filter(id__in=[d.id for d in self.present])
        ):
            raise Invalid("target", "This webhook is there already. For a new secret, remove it and add it again.")
        destination = replace(destination, events=self.cleaned_data.get("events", ()))
        add_destination(self.caller, self.holder, self.name, destination, address, reason)
        self.secret, self.shares_secret = "" if in_use else secret, bool(in_use)


class RemoveDestination(ReasonedForm):
    presets = ("No longer used", "It does not work", "Its secret has leaked")

    def __init__(self, data: Any, caller: Caller, holder: Holder, name: str, destination: Destination) -> None:
        super().__init__(data)
        self.caller, self.holder, self.name, self.destination = caller, holder, name, destination

    def act(self) -> None:
        remove_destination(self.caller, self.holder, self.name, self.destination.id, self.why)
