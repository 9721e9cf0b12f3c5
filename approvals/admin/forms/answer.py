"""Inputs that follow a question's schema. The rules check the answer against it."""

from typing import Any, NamedTuple

from django import forms
from django.utils.safestring import SafeString
from msgspec import UNSET

from approvals.access import Caller
from approvals.admin.forms import typed
from approvals.admin.forms.decisions import DecisionForm
from approvals.commands.decisions import COMMON_REASONS
from approvals.domain.records import Approval
from approvals.domain.refusals import Invalid, Refusal
from approvals.text import schemas
from approvals.text.html import joined, say, visible
from approvals.text.values import prose, whole

_MOST_INPUTS, _MOST_OPTIONS, _DEEPEST = 100, 1000, 3


class _Input(NamedTuple):
    """A field, or an object whose `members` have fields of their own."""

    field: str
    wanted: schemas.Wanted
    required: bool
    members: dict[str, "_Input"]


class Answer(DecisionForm):
    verb = "answer"
    presets = COMMON_REASONS[verb]

    def __init__(self, data: Any, caller: Caller, approval: Approval) -> None:
        super().__init__(data, caller, approval)
        schema = approval.question.schema if approval.question else None
        self._schema = {"type": "string"} if schema is None else schema
        self._inputs_left, self._options_left = _MOST_INPUTS, _MOST_OPTIONS
        self._field_at: dict[str, str] = {}
        self._input = self._add("answer", "answer", [], self._schema, required=True, optional=False)

    def _add(self, field: str, path: str, labels: list[Any], schema: Any, *, required: bool, optional: bool) -> _Input:
        """`labels` end with its own name. It is `optional` if it, or an object that holds it, may be left empty."""
        wanted = schemas.wanted(self._schema, schema)
        labels = [*labels[:-1], wanted.keywords.get("title") or labels[-1]] if labels else []
        optional = optional or not required or wanted.nullable
        members = wanted.members
        fits = 0 < len(members) <= self._inputs_left and len(labels) < _DEEPEST
        if wanted.options or not fits:
            label = say("{}{}", joined(labels or ["Your answer"], ": "), " (optional)" * optional)
            self._field_at[path] = field
            return _Input(field, self._add_field(field, label, wanted), required, {})
        self._inputs_left -= len(members)
        inputs = {
            name: self._add(
                f"{field}{'_' * bool(labels)}{index}",
                f"{path}.{name}",
                [*labels, name],
                member,
                required=name in wanted.required,
                optional=optional,
            )
            for index, (name, member) in enumerate(members.items())
        }
        return _Input(field, wanted, required, inputs)

    def _add_field(self, field: str, label: SafeString, wanted: schemas.Wanted) -> schemas.Wanted:
        are_texts = all(isinstance(option.value, str) for option in wanted.options)
        if len(wanted.options) > self._options_left:
            wanted = wanted._replace(kind="text" if wanted.kind == "one" and are_texts else "json", options=[])
        self._options_left -= len(wanted.options)
        shared: dict[str, Any] = {"label": label, "help_text": wanted.hint and visible(wanted.hint), "required": False}
        choices = [(str(index), _shown(option, are_texts)) for index, option in enumerate(wanted.options)]
        if wanted.kind == "one":
            self.fields[field] = forms.ChoiceField(choices=choices, widget=forms.RadioSelect, **shared)
        elif wanted.kind == "many":
            widget = forms.CheckboxSelectMultiple
            self.fields[field] = forms.MultipleChoiceField(choices=choices, widget=widget, **shared)
        elif wanted.kind == "date":
            self.fields[field] = forms.CharField(widget=forms.TextInput({"type": "date"}), **shared)
        elif "format" in wanted.keywords and wanted.kind == "text":
            self.fields[field] = forms.CharField(**shared)
        else:
            self.fields[field] = typed.text_field(wanted.kind, **shared)
        return wanted

    def clean(self) -> None:
        if not self.errors.keys() & set(self._field_at.values()):
            self._answer = self._value(self._input)

    def _is_blank(self, one: _Input) -> bool:
        given = self.cleaned_data.get(one.field, "")
        return all(map(self._is_blank, one.members.values())) if one.members else not "".join(given).strip()

    def _value(self, one: _Input) -> Any:
        """UNSET for what is left out."""
        wanted, given = one.wanted, self.cleaned_data.get(one.field, "")
        if self._is_blank(one) and (wanted.nullable or not one.required):
            return None if one.required else UNSET
        if one.members:
            return {name: value for name, member in one.members.items() if (value := self._value(member)) is not UNSET}
        if wanted.kind == "many":
            return [wanted.options[int(index)].value for index in given]
        if wanted.kind == "lines":
            return [line.strip() for line in given.split("\n") if line.strip()]
        try:
            if self._is_blank(one):
                raise forms.ValidationError("The agent needs an answer to this.")
            if wanted.kind == "one":
                return wanted.options[int(given)].value
            return given if wanted.kind == "date" else typed.read(wanted.kind, given)
        except forms.ValidationError as error:
            self.add_error(one.field, error)
            return UNSET

    def command_data(self) -> dict[str, Any]:
        return {**super().command_data(), "answer": self._answer}

    def refuse(self, refusal: Refusal) -> None:
        if isinstance(refusal, Invalid):
            within = (field for path, field in self._field_at.items() if f"{refusal.field}.".startswith(f"{path}."))
            refusal = Invalid(next(within, refusal.field), refusal.problem)
        super().refuse(refusal)


def _shown(option: schemas.Option, is_text: bool) -> SafeString:
    """A title is the agent's word for a value, so the value stands beside it."""
    value = (prose if is_text else whole)(option.value)
    if isinstance(option.value, bool) and option.title == ("Yes" if option.value else "No"):
        return visible(option.title)
    return say('{} <span class="muted">({})</span>', option.title, value) if option.title else value
