"""Placing and lifting the legal holds that forbid erasure."""

from typing import Any

from django import forms

from approvals import models
from approvals.access import Caller
from approvals.actions import erasure
from approvals.admin.forms.base import ReasonedForm
from approvals.contract.state import PORTAL_STREAM, LegalHold


class PlaceHold(ReasonedForm):
    presets = ("Litigation is pending or expected", "A regulator asked for it", "An investigation is open")

    subject = forms.ChoiceField(label="Keep")
    run = forms.CharField(label="The run's id", required=False, max_length=40, help_text="Only for a hold on one run.")

    def __init__(self, data: Any, caller: Caller, run_id: str) -> None:
        super().__init__(data)
        self.caller = caller
        agents = models.Agent.objects.order_by("name").values_list("name", flat=True)
        choices = [("run", "One run, with those above and below it"), (PORTAL_STREAM, "Every run")]
        choices += [(f"agent:{name}", f"The runs of {name}") for name in agents]
        self.fields["subject"] = forms.ChoiceField(label="Keep", choices=choices)
        self.initial = {"subject": "run", "run": run_id if run_id.isprintable() else ""}

    def clean_run(self) -> str:
        run_id: str = self.cleaned_data["run"].removeprefix("run:").lower()
        if self.cleaned_data.get("subject") != "run":
            if run_id:
                raise forms.ValidationError("Leave this empty, or choose to keep one run.")
        elif not models.Run.objects.filter(id=run_id).exists():
            raise forms.ValidationError("No run has this id. It is the last part of the address of the run's page.")
        return run_id

    def act(self) -> None:
        run_id = self.cleaned_data["run"]
        erasure.place_hold(self.caller, f"run:{run_id}" if run_id else self.cleaned_data["subject"], self.why)


class LiftHold(ReasonedForm):
    presets = ("The matter is closed", "It was placed by mistake")

    def __init__(self, data: Any, caller: Caller, hold: LegalHold) -> None:
        super().__init__(data)
        self.caller, self.hold = caller, hold

    def act(self) -> None:
        erasure.lift_hold(self.caller, self.hold.id, self.why)
