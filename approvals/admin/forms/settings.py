"""Forms over a person's, an agent's or the log's settings.

A field is named for the setting that it shows, such as `escalation__after`. Only the fields that the sender changed are
saved, onto the settings as they are by then, so a form never undoes what someone else did while it was open.
"""

from functools import reduce
from typing import Any, Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from approvals.admin.forms.base import ReasonedForm, digest
from approvals.domain.refusals import Conflict, Invalid, Refusal

S = TypeVar("S", bound=Struct)


class SettingsForm(ReasonedForm, Generic[S]):
    def __init__(self, data: Any, settings: S) -> None:
        super().__init__(data)
        self.settings = settings
        self._held = [name for name in self.fields if name.partition("__")[0] in settings.__struct_fields__]
        self.initial = {name: _get(settings, name) for name in self._held}
        if self.is_bound:
            self._seen = dict(zip(self._held, data.get("seen", "").split(), strict=False))
        else:
            self._seen = {name: _mark(value) for name, value in self.initial.items()}

    @property
    def seen(self) -> str:
        """For a hidden input: what each field held when its sender was shown it."""
        return " ".join(self._seen.get(name, "-") for name in self._held)

    def filled(self) -> S:
        """For something new, which nobody else can have changed."""
        return reduce(lambda settings, name: _put(settings, name, self.cleaned_data[name]), self._held, self.settings)

    def revise(self, current: S) -> S:
        clashes = False
        for name in self._held:
            typed, now = self.cleaned_data[name], _get(current, name)
            if _mark(typed) in (self._seen.get(name), _mark(now)):
                continue
            if _mark(now) == self._seen.get(name):
                current = _put(current, name, typed)
                continue
            clashes, self._seen[name] = True, _mark(now)
            shown = ", ".join(now) if isinstance(now, tuple) else self.fields[name].prepare_value(now)
            self.add_error(name, f"Someone else has changed this to: {'nothing' if shown in ('', None) else shown}.")
        if clashes:
            raise Conflict(
                "stale", "Nothing was saved, as someone else changed the same. Send again to replace theirs."
            )
        return current

    def refuse(self, refusal: Refusal) -> None:
        if isinstance(refusal, Invalid):  # the rules name a place such as agents.NAME.owner
            refusal = Invalid(refusal.field.rpartition(".")[2], refusal.problem)
        super().refuse(refusal)


def _mark(value: Any) -> str:
    return digest(sorted(value) if isinstance(value, tuple) else value)[:16]


def _get(settings: Struct, name: str) -> Any:
    return reduce(getattr, name.split("__"), settings)


def _put(settings: S, name: str, value: Any) -> S:
    first, _, rest = name.partition("__")
    return replace(settings, **{first: _put(getattr(settings, first), rest, value) if rest else value})
