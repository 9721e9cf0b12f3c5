"""The form for a command, made from its serializer's fields."""

import uuid
from typing import Any, ClassVar

from django import forms
from msgspec import UNSET
from rest_framework.fields import Field

from approvals.access import Caller
from approvals.admin.forms import typed
from approvals.admin.forms.base import Prose, ReasonedForm
from approvals.admin.forms.fields import MONO, Duration
from approvals.commands import fields
from approvals.commands.base import Command, Done
from approvals.domain.refusals import Refusal


class CommandForm(ReasonedForm):
    """A subclass declares only the inputs that should differ, and leaves out those that `command_data` supplies."""

    command: type[Command]
    left_out: ClassVar[tuple[str, ...]] = ()
    done: Done

    def __init__(self, data: Any, caller: Caller, target: str | None, command: type[Command] | None = None) -> None:
        self.caller, self.target, self.command = caller, target, command or self.command
        self.presets = self.presets or self.command.common_reasons
        super().__init__(data)
        self._wanted = dict(self.command().fields.items())
        for name, field in self._wanted.items():
            if name not in self.fields and name not in self.left_out:
                self.fields[name] = _input_for(field)

    def command_data(self) -> dict[str, Any]:
        """What was filled in, as the API would be sent it."""
        return {name: value for name in self._wanted if (value := self.cleaned_data.get(name)) not in (None, "", UNSET)}

    def act(self) -> None:
        self.done = self.command.execute(self.caller, self.target, self.command_data())

    def refuse(self, refusal: Refusal) -> None:
        if refusal.code == "key_reused":
            self.add_error(None, "This form was sent before with other values. Open it afresh to send these too.")
        else:
            super().refuse(refusal)

    @property
    def success(self) -> str:
        return self.command.describe(self.done)


class _Json(Prose):
    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        return typed.read("json", text) if text else None


def _input_for(field: Field[Any, Any, Any, Any]) -> forms.Field:
    shown: dict[str, Any] = {"label": field.label, "help_text": field.help_text or "", "required": field.required}
    match field:
        case fields.Flag():
            return forms.BooleanField(**shown)
        case fields.Seq():  # how far the person had read. The page sends that of what it shows
            return forms.IntegerField(min_value=0, widget=forms.HiddenInput)
        case fields.RequestKey():
            return forms.CharField(widget=forms.HiddenInput, initial=lambda: f"portal:{uuid.uuid4().hex}")
        case fields.Seconds():
            return Duration(**shown, example="2h")
        case fields.Integer():
            return forms.IntegerField(**shown, min_value=0)
        case fields.Choice():
            return forms.ChoiceField(**shown, choices=list(field.choices.items()), widget=forms.RadioSelect)
        case fields.Name():
            return forms.CharField(**shown, max_length=field.longest)
        case fields.Text():
            return Prose(**shown, rows=3)
    return _Json(**shown, widget=forms.Textarea({**MONO, "rows": 2}))
