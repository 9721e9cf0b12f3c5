from dataclasses import dataclass
from functools import cached_property

from django import forms

from approvals import models
from approvals.actions import control
from approvals.admin.forms.base import digest
from approvals.admin.forms.controls import Control
from approvals.contract import undo
from approvals.contract.refusals import Conflict
from approvals.contract.state import Run, Step
from approvals.contract.state.steps import UNDO_PREFIX
from approvals.models.store import stored_world


@dataclass(frozen=True)
class UndoPlan:
    queue: list[Step]
    irreversible: list[Step]
    failed: list[Step]

    @property
    def fingerprint(self) -> str:
        return digest([step.key for step in (*self.queue, *self.irreversible)])


class Undo(Control):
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
        if self.data.get("shown") != self.plan.fingerprint:
            raise Conflict("stale", "The run's effects changed after you last looked. Read the list again.")
        control.request_undo(self.caller, self.run.id, self.why, self.cleaned_data["retry"])
