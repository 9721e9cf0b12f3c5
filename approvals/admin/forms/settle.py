from typing import Any

from django import forms

from approvals.access import Caller
from approvals.actions import steps
from approvals.admin.forms import typed
from approvals.admin.forms.base import ReasonedForm
from approvals.contract import events
from approvals.contract.state import Step


class Settle(ReasonedForm):
    presets = ("Checked the receiving system", "Confirmed with its operator")

    attempt = forms.IntegerField(min_value=0, widget=forms.HiddenInput)
    outcome = forms.ChoiceField(
        label="What happened",
        widget=forms.RadioSelect,
        choices=[("done", "It took effect: never run it again"), ("not_run", "It did not run: the agent may retry")],
    )
    result = typed.text_field(
        "json", label="Its result, as JSON (optional)", help_text='The agent is given this, such as {"id": "re_81"}.'
    )

    def __init__(self, data: Any, caller: Caller, step: Step) -> None:
        super().__init__(data)
        self.caller, self.step = caller, step
        # By position, because an attempt's id is the agent's text and might not survive a browser.
        self.initial["attempt"] = next((i for i, a in enumerate(step.attempts) if a.outcome == "unknown"), None)

    def clean_result(self) -> Any:
        if not self.cleaned_data["result"].strip():
            return None
        if self.cleaned_data.get("outcome") == "not_run":
            raise forms.ValidationError("A step that did not run has no result.")
        return typed.read("json", self.cleaned_data["result"])

    def act(self) -> None:
        data = self.cleaned_data
        if data["attempt"] >= len(self.step.attempts):
            self.add_error(None, "This attempt was never granted.")
            return
        attempt = self.step.attempts[data["attempt"]].id
        settled = events.StepSettled(self.step.key, attempt, data["outcome"], self.why, data["result"])
        steps.settle(self.caller, self.step.run, settled)
