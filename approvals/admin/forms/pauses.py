"""The fields of a pause and a resume, which are the same for a run, an agent and everything."""

from typing import Any

from django import forms

from approvals.access import Caller
from approvals.actions import control
from approvals.admin.forms.base import ReasonedForm
from approvals.contract.pauses import PauseOrder
from approvals.contract.state import Agent, Portal


class Forceful(ReasonedForm):
    force = forms.BooleanField(
        required=False,
        label="Also cut open prohibited interruptions",
        help_text="This can leave a sequence half done, such as a debit without its credit. The owner is told.",
    )


class Pausing(Forceful):
    presets = ("Looking into it", "Behaving unexpectedly", "Incident in progress")
    field_order = ["grace_seconds"]

    grace_seconds = forms.IntegerField(
        label="Seconds of grace",
        initial=PauseOrder("").grace_seconds,
        min_value=0,
        max_value=86400,
        help_text="How long a run has to reach a pause point. After that it stops at any step; 0 stops it at once.",
    )

    @property
    def order(self) -> PauseOrder:
        return PauseOrder(self.why, self.cleaned_data["grace_seconds"], self.cleaned_data["force"])


class Seen(ReasonedForm):
    """`seq` is how far the person had read. A page sends the seq of what it shows, and never updates it live."""

    seq = forms.IntegerField(min_value=0, widget=forms.HiddenInput)


class Resuming(Seen):
    presets = ("Checked, safe to go on", "The problem is fixed", "Paused by mistake")


class _Switch(ReasonedForm):
    """Acts on one agent, or on all of them."""

    def __init__(self, data: Any, caller: Caller, target: Agent | Portal) -> None:
        super().__init__(data)
        self.caller, self.target = caller, target


class PauseAgents(_Switch, Pausing):
    def act(self) -> None:
        if isinstance(self.target, Agent):
            control.pause_agent(self.caller, self.target.name, self.order)
        else:
            control.pause_all(self.caller, self.order)


class ResumeAgents(_Switch, Resuming):
    def act(self) -> None:
        if isinstance(self.target, Agent):
            control.resume_agent(self.caller, self.target.name, self.why, self.cleaned_data["seq"])
        else:
            control.resume_all(self.caller, self.why, self.cleaned_data["seq"])
