"""Inputs that follow a question's schema. The rules check the answer against it."""

from typing import Any, NamedTuple

from django import forms
from msgspec import UNSET

from approvals.access import Caller
from approvals.admin.forms import typed
from approvals.admin.forms.decisions import DecisionForm
from approvals.domain.records import Approval
from approvals.domain.refusals import Invalid, Refusal
from approvals.text.html import say, visible
from approvals.text.values import prose, whole

_MOST_INPUTS = 100
_MOST_OPTIONS = 1000
_KINDS = {"string": "text", "number": "number", "integer": "number", "array": "list", "object": "object"}
_HINTS = {"number": "A number.", "list": "A list, as JSON.", "object": "An object, as JSON.", "json": "As JSON."}


class _Input(NamedTuple):
    kind: str
    options: list[Any]
    required: bool


class Answer(DecisionForm):
    verb = "answer"
    presets = ("My own judgement", "Checked the records", "Confirmed with the requester")

    def __init__(self, data: Any, caller: Caller, approval: Approval) -> None:
        super().__init__(data, caller, approval)
        schema = approval.question.schema if approval.question else None
        schema = {"type": "string"} if schema is None else _keywords(schema)
        members, required = _keywords(schema.get("properties")), schema.get("required")
        required = required if isinstance(required, list) else []
        self._inputs: dict[str, _Input] = {}
        self._members: dict[str, str] = {}
        if 0 < len(members) <= _MOST_INPUTS and "enum" not in schema and all(name in members for name in required):
            for index, (name, member) in enumerate(members.items()):
                self._members[name] = f"answer{index}"
                self._add(f"answer{index}", name, _keywords(member), name in required)
        else:
            self._add("answer", "Your answer", schema, True)

    def _add(self, field: str, name: str, schema: dict[str, Any], required: bool) -> None:
        label = say("{}{}", schema.get("title") or name, "" if required else " (optional)")
        kind, options = _kind_of(schema)
        if len(options) + sum(len(earlier.options) for earlier in self._inputs.values()) > _MOST_OPTIONS:
            kind, options = "text" if kind == "one" and all(isinstance(o, str) for o in options) else "json", []
        hint = visible(" ".join(str(part) for part in (schema.get("description"), _HINTS.get(kind)) if part))
        shared: dict[str, Any] = {"label": label, "help_text": hint if hint != visible("") else "", "required": False}
        show = prose if all(isinstance(option, str) for option in options) else whole
        choices = [(str(index), show(option)) for index, option in enumerate(options)]
        if kind == "one":
            yes_no = [("0", "Yes"), ("1", "No")] if schema.get("type") == "boolean" and "enum" not in schema else None
            self.fields[field] = forms.ChoiceField(choices=yes_no or choices, widget=forms.RadioSelect, **shared)
        elif kind == "many":
            self.fields[field] = forms.MultipleChoiceField(
                choices=choices, widget=forms.CheckboxSelectMultiple, **shared
            )
        else:
            self.fields[field] = typed.text_field(kind, **shared)
        self._inputs[field] = _Input(kind, options, required)

    def clean(self) -> None:
        for field, wanted in self._inputs.items():
            if field in self.cleaned_data:
                try:
                    self.cleaned_data[field] = _value(wanted, self.cleaned_data[field])
                except forms.ValidationError as error:
                    self.add_error(field, error)

    def command_data(self) -> dict[str, Any]:
        given = {name: self.cleaned_data[field] for name, field in self._members.items()}
        members = {name: value for name, value in given.items() if value is not UNSET}
        return {**super().command_data(), "answer": members if given else self.cleaned_data["answer"]}

    def refuse(self, refusal: Refusal) -> None:
        if isinstance(refusal, Invalid):
            field = self._members.get(refusal.field.removeprefix("answer."), "answer")
            refusal = Invalid(field, refusal.problem)
        super().refuse(refusal)


def _keywords(schema: Any) -> dict[str, Any]:
    """A schema may also be plain true or false."""
    return schema if isinstance(schema, dict) else {}


def _kind_of(schema: dict[str, Any]) -> tuple[str, list[Any]]:
    declared, items = schema.get("type"), _keywords(schema.get("items"))
    if isinstance(schema.get("enum"), list):
        return "one", schema["enum"]
    if declared == "boolean":
        return "one", [True, False]
    if declared == "array" and isinstance(items.get("enum"), list):
        return "many", items["enum"]
    return _KINDS.get(str(declared), "json"), []


def _value(wanted: _Input, given: Any) -> Any:
    if wanted.kind == "many" and (given or wanted.required):
        return [wanted.options[int(index)] for index in given]
    if not given or not given.strip():
        if wanted.required:
            raise forms.ValidationError("The agent needs an answer to this.")
        return UNSET
    return wanted.options[int(given)] if wanted.kind == "one" else typed.read(wanted.kind, given)
