from typing import Any

from django import forms
from msgspec import UNSET

from approvals import masking
from approvals.access import Caller
from approvals.actions import control
from approvals.admin.forms import typed
from approvals.admin.forms.base import Prose, digest
from approvals.admin.forms.controls import ENDED, Control
from approvals.admin.forms.pauses import Seen
from approvals.contract import edits, events, pauses
from approvals.contract.state import Run
from approvals.models.store import stored_world


class Edit(Control, Seen):
    verb, label, icon = "edit", "Edit", "edit"
    button, done = "Save for the agent to confirm", "You edited the run. The agent must confirm before it acts."
    presets = ("The plan was wrong", "New information", "Narrowing the task")

    instruction = Prose(label="Instruction for the agent", rows=3)

    def __init__(self, data: Any, caller: Caller, run: Run) -> None:
        super().__init__(data, caller, run)
        items, context = masking.value([run.plan, run.context])
        in_lines = all(typed.kind_for(item) == "text" and item.strip() and "\n" not in item for item in items)
        self._carry("plan_as", "lines" if in_lines else "json")
        as_lines = self["plan_as"].value() == "lines"
        plan = "\n".join(map(str, items)) if as_lines and in_lines else typed.as_json(items)
        self._offer("plan", plan, "Plan, one step a line" if as_lines else "Plan, as a JSON list")
        self._offer("context", typed.as_json(context), "Context, as a JSON object")

    def _carry(self, name: str, value: str) -> None:
        self.fields[name] = forms.CharField(initial=value, widget=forms.HiddenInput)

    def _offer(self, name: str, text: str, label: str) -> None:
        # What counts as untouched is what this person was given, which the agent may have changed since.
        self.fields[name] = typed.text_field("json", text, label=label)
        self._carry(f"{name}_was", digest(text))

    def _touched(self, name: str) -> bool:
        return name in self.data and digest(self.cleaned_data[name]) != self.data.get(f"{name}_was")

    def clean_plan(self) -> Any:
        text = self.cleaned_data["plan"]
        if not self._touched("plan"):
            return UNSET
        if self.data.get("plan_as") == "lines":
            return [line for line in text.split("\n") if line.strip()]
        return typed.read("list", text)

    def clean_context(self) -> Any:
        return typed.read("object", self.cleaned_data["context"]) if self._touched("context") else UNSET

    @staticmethod
    def moot(run: Run) -> str | None:
        if run.ending:
            return ENDED
        if pauses.is_undone(stored_world(), run):
            return "What it did is undone, so it will not go on."
        return None if edits.is_editable(run) else "Only a run that is paused, asleep or waiting can be edited."

    def act(self) -> None:
        data = self.cleaned_data
        edited = events.RunEdited(self.why, data["plan"], data["context"], data["instruction"] or UNSET)
        if edited == events.RunEdited(self.why):
            self.add_error(None, "Nothing has changed. Edit the plan or the context, or give an instruction.")
        else:
            control.edit(self.caller, self.run.id, edited, data["seq"])
