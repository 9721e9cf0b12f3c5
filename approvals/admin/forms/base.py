import hashlib
from typing import Any

from django import forms
from rest_framework.exceptions import ValidationError

from approvals import masking
from approvals.admin.unsent import Unsent
from approvals.commands.fields import each_error
from approvals.domain.refusals import Forbidden, Invalid, Refusal
from audit import jsontext

NO_REASON = "Pick a reason or write one. It goes in the journal."


class Prose(forms.CharField):
    """Browsers send a textarea's line ends as CRLF, whatever it was given."""

    def __init__(self, rows: int = 2, **options: Any) -> None:
        super().__init__(**{"required": False, "widget": forms.Textarea({"rows": rows}), **options})

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class _FocusedIfWrong(forms.BoundField):
    """A form that is sent back opens at its top, which can be screens away. Browsers focus the first of these."""

    def build_widget_attrs(self, attrs: Any, widget: forms.Widget | None = None) -> Any:
        built = super().build_widget_attrs(attrs, widget)
        return {**built, "autofocus": True} if self.errors and not (widget or self.field.widget).is_hidden else built


class ActionForm(forms.Form):
    """A form that, once valid, asks for one action. If that is refused, the form keeps what was typed."""

    bound_field_class = _FocusedIfWrong
    status = 200
    stale = False

    def act(self) -> None:
        raise NotImplementedError

    def submit(self) -> bool:
        if not self.is_valid() or isinstance(self.data, Unsent):
            return False
        try:
            self.act()
        except Refusal as refusal:
            self.refuse(refusal)
        except ValidationError as error:  # from a command's serializer
            for field, problem in each_error(error.detail):
                self.refuse(Invalid(field, problem))
        return not self.errors

    def refuse(self, refusal: Refusal) -> None:
        if isinstance(refusal, Invalid):
            self.add_error(refusal.field if refusal.field in self.fields else None, refusal.problem)
        else:
            self.add_error(None, refusal.detail)
        if isinstance(refusal, Forbidden):
            self.status = 403
        self.stale = refusal.code == "stale"

    @property
    def first_seen(self) -> Any:
        """A form sent back for a typo still stands for what its sender first saw, until they are told it is stale."""
        return {} if self.stale else self.data


class ReasonedForm(ActionForm):
    """Every act of a person carries a reason: one of `presets`, their own words, or both."""

    presets: tuple[str, ...] = ()

    preset = forms.ChoiceField(required=False)
    reason = Prose(label="Reason")

    def __init__(self, data: Any) -> None:
        super().__init__(data, auto_id=f"{type(self).__name__.lower()}-%s")
        self.fields["preset"] = forms.ChoiceField(required=False, choices=[(text, text) for text in self.presets])
        self.fields["reason"].widget.attrs["placeholder"] = "Or say why in your own words"

    def clean_reason(self) -> str:
        reason = ". ".join(filter(None, (self.cleaned_data.get("preset"), self.cleaned_data["reason"])))
        if not reason:
            raise forms.ValidationError(NO_REASON)
        return reason

    @property
    def why(self) -> str:
        return masking.text(self.cleaned_data["reason"])

    def why_without(self, secret: str, called: str) -> str:
        """A reason that holds `secret` is refused, and is not carried back in the form either."""
        reason = str(self.cleaned_data["reason"])
        if secret in reason:
            self.data = {**self.data.dict(), "reason": ""}  # type: ignore[attr-defined]
            raise Invalid("reason", f"Leave {called} out of the reason, which goes in the journal.")
        return masking.text(reason)

    @property
    def inputs(self) -> list[forms.BoundField]:
        return [field for field in self.visible_fields() if field.name not in ("preset", "reason")]


def digest(value: Any) -> str:
    """Stands in a form for what the person was shown."""
    return hashlib.sha256(jsontext.dumps(value).encode()).hexdigest()
