from dataclasses import dataclass
from functools import cached_property

from django import forms

from approvals import models
from approvals.actions import control
from approvals.admin.forms.controls import Control
from approvals.admin.forms.pauses import Seen
from approvals.contract import undo
from approvals.contract.state import Run, Step
from approvals.contract.state.steps import UNDO_PREFIX
from approvals.models.store import stored_world


@dataclass(frozen=True)
class UndoPlan:
    queue: list[Step]
    irreversible: list[Step]
    failed: list[Step]


class Undo(Control, Seen):
    verb, label, icon, tone = "undo", "Undo", "undo", "danger"
    button, done = "Undo these effects", "You queued the undo. The agent carries it out, newest first."
    presets = ("It should not have happened", "The task was cancelled")

    retry = forms.BooleanField(required=False, label="Also try again the undos that failed or were denied")

    @staticmethod
    def moot(run: Run) -> str | None:
        return None if run.ending or run.stopped else "Only a run that is paused or has ended can be undone."

    @cached_property
    def plan(self) -> UndoPlan:
        run = self.run
        done = undo.standing_effects(stored_world().done_steps(run))
        refused = models.Step.objects.filter(run=run.id, key__startswith=UNDO_PREFIX, state__in=("failed", "denied"))
        refused_keys = set(refused.values_list("key", flat=True))
        return UndoPlan(
            queue=[step for step in done if step.undo and UNDO_PREFIX + step.key not in refused_keys],
            irreversible=[step for step in done if step.undo is None],
            failed=[step for step in done if UNDO_PREFIX + step.key in refused_keys],
        )

    def act(self) -> None:
        data = self.cleaned_data
        control.request_undo(self.caller, self.run.id, self.why, data["retry"], seq=data["seq"])
