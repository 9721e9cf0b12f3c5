"""Fields that the forms share. The config file's parsers read them, so that a form takes exactly what a file does."""

from collections.abc import Callable, Iterable
from typing import Any

from django import forms

from approvals.admin.forms.base import Prose
from approvals.configfile import durations

MONO = {"class": "mono", "spellcheck": "false", "autocomplete": "off", "autocapitalize": "off"}


class Parsed(Prose):
    def __init__(
        self, parse: Callable[[str], Any], rows: int = 1, example: str = "", if_empty: Any = None, **options: Any
    ) -> None:
        attrs = {**MONO, "placeholder": example} if example else MONO
        widget = forms.TextInput(attrs) if rows == 1 else forms.Textarea({**attrs, "rows": rows})
        super().__init__(**{"widget": widget, **options})
        self._parse, self._if_empty = parse, if_empty

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        try:
            return self._parse(text) if text else self._if_empty
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None


class Duration(Parsed):
    """A number with its unit, cleaned to seconds."""

    def __init__(self, required: bool = True, **options: Any) -> None:
        super().__init__(durations.seconds_with_unit, required=required, **options)

    def prepare_value(self, value: Any) -> Any:
        return durations.text(value) if isinstance(value, int) else value


class Lines(Parsed):
    """One name on each line."""

    def __init__(self, parse: Callable[[str], str], **options: Any) -> None:
        def each(text: str) -> tuple[str, ...]:
            return tuple(dict.fromkeys(map(parse, filter(None, map(str.strip, text.split("\n"))))))

        super().__init__(each, rows=3, if_empty=(), **options)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, tuple) else value


class Ticks(forms.MultipleChoiceField):
    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, widget=forms.CheckboxSelectMultiple, **options)

    def clean(self, value: Any) -> tuple[str, ...]:
        return tuple(sorted(set(super().clean(value))))


def named(names: Iterable[str]) -> list[tuple[str, str]]:
    return [(name, name) for name in sorted(set(names))]


def offer(form: forms.Form, **choices: list[tuple[str, str]]) -> None:
    """By the field's name."""
    for name, offered in choices.items():
        field = form.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = offered
