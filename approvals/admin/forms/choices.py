"""Fields whose choices are the people or the agents that there are."""

from collections.abc import Iterable
from typing import Any

from django import forms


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
