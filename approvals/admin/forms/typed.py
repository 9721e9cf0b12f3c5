"""JSON values as text that a browser gives back unharmed, and that text as values again."""

from typing import Any

from django import forms

from approvals.admin.forms.base import Prose
from approvals.text.html import escape_hidden, has_hidden
from approvals.text.values import type_of
from audit import jsontext

_EXPECTED = {
    "number": "Enter a number, such as 90 or 19.90.",
    "boolean": "Enter true or false.",
    "list": 'Enter a JSON list, such as ["a", "b"].',
    "object": 'Enter a JSON object, such as {"name": "value"}.',
}


def kind_for(value: Any) -> str:
    """How the value is edited. Text with hidden characters is edited as JSON, where they can be seen and kept."""
    kind = type_of(value)
    return "json" if kind in ("list", "object", "null") or (kind == "text" and has_hidden(value)) else kind


def as_json(value: Any) -> str:
    return escape_hidden(jsontext.dumps(value, indent=2))


def spelt(value: Any) -> str:
    return str(value) if kind_for(value) == "text" else as_json(value)


def read(kind: str, text: str) -> Any:
    if kind == "text":
        return text
    try:
        value = jsontext.parse(text)
    except jsontext.MalformedJson as error:
        raise forms.ValidationError(f"{_EXPECTED.get(kind, 'This is not JSON.')} {error}") from None
    if kind not in ("json", type_of(value)):
        raise forms.ValidationError(_EXPECTED[kind])
    return value


def text_field(kind: str, initial: str = "", **options: Any) -> Prose:
    """A number gets a plain input: a number input would round big ones and respell 19.90."""
    rows = min(12, initial.count("\n") + len(initial) // 50 + 2)
    attrs: dict[str, Any] = {"class": "mono", "spellcheck": "false", "autocomplete": "off"}
    one_line = kind == "number" or (kind == "text" and 0 < len(initial) < 60 and "\n" not in initial)
    widget: forms.Widget = forms.TextInput(attrs) if one_line else forms.Textarea({**attrs, "rows": rows})
    if kind == "boolean":
        widget = forms.Select(choices=[("true", "true"), ("false", "false")])
    return Prose(initial=initial, strip=False, widget=widget, **options)
