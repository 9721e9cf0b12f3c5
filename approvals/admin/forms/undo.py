"""The form for an undo, which first lists what it would reverse."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from django import forms

from approvals import access
from approvals.admin.forms.controls import RunForm
from approvals.commands import control
from approvals.domain.control import inheritance, undo
from approvals.domain.records import Pause, Run
from approvals.domain.state import State
from approvals.domain.steps.records import UNDO_PREFIX, acted_at
from approvals.models.store import descendants, steps_of_tree, stored_state
from approvals.selectors.abridged import abridged
from approvals.selectors.progress import calls_among, undos_among

_REFUSED = ("failed", "denied")


class Effect(NamedTuple):
    """A done step, without its arguments and result. A page loads only those that it lists."""

    run: str
    key: str
    is_reversible: bool


@dataclass(frozen=True)
class UndoPlan:
    queue: list[Effect]
    irreversible: list[Effect]
    failed: list[Effect]
    in_doubt: list[Run]
    held_by: list[Pause]  # those that this person's undo does not pass
    overrules: bool
    fingerprint: str


class Undo(RunForm):
    command, button, tone = control.Undo, "Undo these effects", "danger"
    effects = forms.CharField(widget=forms.HiddenInput)

    @cached_property
    def plan(self) -> UndoPlan:
        state, top = stored_state(), self.run
        tree, done = [top, *abridged(descendants(top.id))], _standing_effects(top)
        for run in tree:
            state.put(run)
        refused = set(undos_among(steps_of_tree(top)).filter(state__in=_REFUSED).values_list("run", "key"))
        failed = {step for step in done if (step.run, UNDO_PREFIX + step.key) in refused}
        undoing = {step.run for step in done if step.is_reversible}
        held_by = (pause for run in tree if run.id in undoing for pause in self._holding(state, run))
        return UndoPlan(
            queue=[step for step in done if step.is_reversible and step not in failed],
            irreversible=[step for step in done if not step.is_reversible],
            failed=[step for step in done if step in failed],
            in_doubt=[run for run in tree if run.unknown],
            held_by=list({(pause.source, pause.seq): pause for pause in held_by}.values()),
            overrules=undo.can_overrule(state, top, partial(access.may_resume, state, self.caller)),
            fingerprint=undo.fingerprint(tree, [(step.run, step.key) for step in done]),
        )

    def _holding(self, state: State, run: Run) -> list[Pause]:
        passed = undo.passed_pauses(state, self.run, run, partial(access.may_resume, state, self.caller))
        standing = (*run.own_pauses, *inheritance.standing_above(state, run))
        return [pause for pause in standing if pause.id not in passed]

    def clean_retry(self) -> bool:
        if not self.cleaned_data["retry"] and self.plan.failed and not (self.plan.queue or self.plan.irreversible):
            raise forms.ValidationError("These are all that is left to undo. Tick this to try them again.")
        return bool(self.cleaned_data["retry"])


def _standing_effects(top: Run) -> list[Effect]:
    """What `undo.standing_effects` gives, in the same order."""
    done = calls_among(steps_of_tree(top)).filter(state="done", undone=False).order_by()
    rows = done.values_list("attempts", "done_seq", "run", "key", "reversible")
    timed = [(acted_at(attempts), seq, Effect(run, key, can)) for attempts, seq, run, key, can in rows]
    return [effect for *_, effect in sorted(timed, key=lambda row: row[:2], reverse=True)]
