"""Approving, denying and steering a request."""

from functools import cached_property
from itertools import islice
from typing import Any, ClassVar, NamedTuple

from django import forms
from msgspec import UNSET

from approvals import access, masking
from approvals.access import Caller
from approvals.admin.forms import proofs, typed
from approvals.admin.forms.base import Prose, digest
from approvals.admin.forms.commands import CommandForm
from approvals.commands import decisions
from approvals.domain.approvals.decisions import already_closed
from approvals.domain.records import Approval
from approvals.domain.refusals import Refusal
from approvals.models.store import stored_state
from approvals.text.html import visible
from audit import jsontext


class DecisionForm(CommandForm):
    """Each kind of decision has a form of its own, with only the inputs that it needs."""

    command, left_out = decisions.Decide, ("decision", "args", "instruction", "answer")
    verb: ClassVar[str]

    totals = forms.JSONField(required=False, widget=forms.HiddenInput)  # the figures that the page showed

    def __init__(self, data: Any, caller: Caller, approval: Approval) -> None:
        super().__init__(data, caller, approval.token)
        self.approval = approval

    @cached_property
    def proof(self) -> proofs.Asked | None:
        """For a decision that lets the step run."""
        return None

    def act(self) -> None:
        if self.proof:
            self.command.authorise(stored_state(), self.caller, self.approval.token)  # before a code is used up
            self.caller = proofs.proven(self.caller, self.proof, self.data)
        super().act()

    def command_data(self) -> dict[str, Any]:
        return {**super().command_data(), "decision": self.verb}

    @property
    def instructed(self) -> str | None:
        return self.cleaned_data.get("instruction") or None


class Approve(DecisionForm):
    verb = "approve"
    presets = decisions.COMMON_REASONS[verb]

    @cached_property
    def proof(self) -> proofs.Asked:
        return proofs.asked(self.caller, self.approval)


class Deny(DecisionForm):
    verb = "deny"
    presets = decisions.COMMON_REASONS[verb]

    instruction = Prose(label="Instruction for the agent (optional)")


# Django refuses a form of over 1,000 fields. Arguments beyond these are replaced through `extra`.
_MOST_INPUTS = 200
_KINDS = [("text", "text"), ("number", "number"), ("boolean", "boolean"), ("json", "JSON"), ("omit", "leave out")]


class Change(NamedTuple):
    """Each side holds its value, or is empty where the argument is absent."""

    name: str
    before: list[Any]
    after: list[Any]


def changes(before: dict[str, Any], after: dict[str, Any]) -> list[Change]:
    def side(args: dict[str, Any], name: str) -> list[Any]:
        return [args[name]] if name in args else []

    every = (Change(name, side(before, name), side(after, name)) for name in {**before, **after})
    return [change for change in every if jsontext.dumps(change.before) != jsontext.dumps(change.after)]


class Steer(DecisionForm):
    verb = "steer"
    presets = ("Too much as asked", "Corrected the details", "There is a better way")

    mode = forms.ChoiceField(
        label="What should happen",
        initial="args",
        widget=forms.RadioSelect,
        choices=[("args", "Run it with the arguments below"), ("instruction", "Do not run it; send an instruction")],
    )
    instruction = Prose(label="Instruction for the agent")
    reviewed = forms.CharField(required=False)

    def __init__(self, data: Any, caller: Caller, approval: Approval) -> None:
        super().__init__(data, caller, approval)
        self.before = approval.args or {}
        self.after: dict[str, Any] | None = None
        self._shown = masking.value(self.before)
        self._names = list(islice(self._shown, _MOST_INPUTS))
        for index, name in enumerate(self._names):
            value, kind = self._shown[name], typed.kind_for(self._shown[name])
            self.fields[f"arg{index}"] = typed.text_field(kind, typed.spelt(value), label=visible(name))
            self.fields[f"kind{index}"] = forms.ChoiceField(choices=_KINDS, initial=kind, required=False)
            self.fields[f"kind{index}"].widget.attrs["aria-label"] = f"Type of argument {index + 1}"
        self.fields["extra"] = typed.text_field("object", label="Arguments to add or replace, as a JSON object")

    @property
    def arguments(self) -> list[tuple[forms.BoundField, forms.BoundField]]:
        return [(self[f"arg{index}"], self[f"kind{index}"]) for index in range(len(self._names))]

    def clean(self) -> None:
        if self.cleaned_data.get("mode") == "instruction":
            if not self.instructed:
                self.add_error("instruction", "Say what the agent should do instead.")
            return
        after = dict(self._shown)
        for index, name in enumerate(self._names):
            after[name] = self._edited(index, self._shown[name])
        if (extra := self.cleaned_data.get("extra", "")).strip():
            after.update(self._read("extra", "object", extra) or {})
        self.after = masking.restored({name: value for name, value in after.items() if value is not UNSET}, self.before)
        if not (self.errors or self.changes or self.instructed):
            self.add_error(None, "Nothing has changed. Edit an argument or give an instruction, or approve it as is.")

    def _edited(self, index: int, original: Any) -> Any:
        field, first_kind = f"arg{index}", typed.kind_for(original)
        kind = self.cleaned_data.get(f"kind{index}") or first_kind
        text = self.cleaned_data.get(field) if field in self.data else None
        if kind == "omit":
            return UNSET
        if text is None or (kind, text) == (first_kind, typed.spelt(original)):
            return original
        return self._read(field, kind, text)

    def _read(self, field: str, kind: str, text: str) -> Any:
        try:
            return typed.read(kind, text)
        except forms.ValidationError as error:
            self.add_error(field, error)
            return None

    @property
    def changes(self) -> list[Change]:
        return [] if self.after is None else changes(self.before, self.after)

    @cached_property
    def proof(self) -> proofs.Asked | None:
        return None if self.after is None else proofs.asked(self.caller, self.approval, self.after)

    @property
    def fingerprint(self) -> str:
        return digest(self.after)

    def submit(self) -> bool:
        """New arguments are sent only once the person has seen exactly them beside the old ones."""
        if not self.is_valid() or self.after is None or self.cleaned_data["reviewed"] == self.fingerprint:
            return super().submit()
        try:
            approval = access.approval_for(stored_state(), self.caller, self.approval.token, decide=True)
            if approval.status != "pending":
                raise already_closed(approval)
        except Refusal as refusal:
            self.refuse(refusal)
        return False

    def command_data(self) -> dict[str, Any]:
        return super().command_data() | ({} if self.after is None else {"args": self.after})
