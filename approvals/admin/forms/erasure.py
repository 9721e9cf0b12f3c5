"""Erasing a run."""

from typing import Any

from django import forms

from approvals import access
from approvals.access import Caller
from approvals.actions import erasure
from approvals.admin.forms.base import ReasonedForm
from approvals.contract.erasure import why_not
from approvals.contract.state import Run
from approvals.contract.world import World


class Erase(ReasonedForm):
    presets = ("The person concerned asked for it", "It holds data that should not have been recorded")

    understood = forms.BooleanField(
        label="I understand that this cannot be taken back", error_messages={"required": "Tick this to erase the run."}
    )

    def __init__(self, data: Any, caller: Caller, run: Run) -> None:
        super().__init__(data)
        self.caller, self.run = caller, run

    @staticmethod
    def why_not(world: World, caller: Caller, run: Run) -> str | None:
        if not access.is_administrator(world, caller):
            return "Only an administrator may erase a run."
        refusal = why_not(world, run)
        return refusal.detail if refusal else None

    def act(self) -> None:
        erasure.erase(self.caller, self.run.id, self.why)
