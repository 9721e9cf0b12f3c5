"""A person's channels, quiet hours and digest."""

from datetime import time
from typing import Any

from django import forms
from django.conf import settings

from approvals.access import Caller
from approvals.admin.forms.base import ActionForm
from approvals.commands import preferences
from approvals.configfile.names import time_zones
from approvals.domain.records import Person
from approvals.domain.refusals import Invalid
from approvals.domain.team.preferences import Preferences


def _zones() -> list[tuple[str, str]]:
    return [(name, name) for name in time_zones()]


def _time_of_day(label: str) -> forms.TimeField:
    return forms.TimeField(label=label, required=False, widget=forms.TimeInput({"type": "time"}, "%H:%M"))


class ChoosePreferences(ActionForm):
    channels = forms.MultipleChoiceField(label="Tell me by", required=False, widget=forms.CheckboxSelectMultiple)
    quiet_from = _time_of_day("Quiet from")
    quiet_until = _time_of_day("Quiet until")
    digest_at = forms.CharField(
        label="Send a digest at",
        required=False,
        max_length=200,
        help_text="Times of day, such as 09:00, 14:00. Leave it empty to hear of requests as they come.",
    )
    zone = forms.ChoiceField(label="Time zone", choices=_zones)

    def __init__(self, data: Any, caller: Caller, person: Person) -> None:
        chosen = person.preferences
        self.caller, self.offered = caller, [one for one in person.all_destinations if one.kind != "webhook"]
        initial = {
            "channels": [one.id for one in person.chosen_destinations],
            **dict(zip(("quiet_from", "quiet_until"), chosen.quiet_hours or (), strict=False)),
            "digest_at": ", ".join(f"{at:%H:%M}" for at in chosen.digest_at),
            "zone": settings.TIME_ZONE if chosen == Preferences() else chosen.zone,
        }
        super().__init__(data, initial=initial)
        channels: Any = self.fields["channels"]
        channels.choices = [(one.id, "Slack" if one.kind == "slack" else one.label) for one in self.offered]

    def clean_digest_at(self) -> tuple[time, ...]:
        typed = self.cleaned_data["digest_at"].replace(",", " ").split()
        field = forms.TimeField(
            input_formats=["%H:%M"], error_messages={"invalid": "Write times such as 09:00, 14:00."}
        )
        return tuple(sorted(set(map(field.clean, typed))))

    def act(self) -> None:
        given = self.cleaned_data
        begins, ends = given["quiet_from"], given["quiet_until"]
        if self.offered and not given["channels"]:
            raise Invalid("channels", "Keep at least one, so that an escalation can reach you.")
        if (begins is None) != (ends is None) or (begins is not None and begins == ends):
            raise Invalid("quiet_until", "Give two different times, or neither.")
        chosen = Preferences(
            muted=tuple(one.id for one in self.offered if one.id not in given["channels"]),
            zone=given["zone"],
            quiet_hours=None if begins is None else (begins, ends),
            digest_at=given["digest_at"],
        )
        preferences.choose(self.caller, chosen)
