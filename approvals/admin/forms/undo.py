from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from django import forms
from django.db.models import F, Q, TextField
from django.db.models.functions import Left

from approvals import access
from approvals.access import Caller
from approvals.actions import control
from approvals.admin.forms.controls import Control
from approvals.admin.forms.pauses import Seen
from approvals.admin.queries.abridged import abridged
from approvals.admin.queries.progress import calls_among, undos_among
from approvals.admin.words.text import counted
from approvals.contract import inheritance, undo
from approvals.contract.state import Pause, Run
from approvals.contract.state.steps import UNDO_PREFIX, acted_at
from approvals.contract.world import World
from approvals.models.store import descendants, steps_of_tree, stored_world, subtree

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


class Undo(Control, Seen):
    verb, label, icon, tone = "undo", "Undo", "undo", "danger"
    button = "Undo these effects"
    presets = ("It should not have happened", "The task was cancelled")

    retry = forms.BooleanField(required=False, label="Also try again the undos that failed or were denied")
    effects = forms.CharField(widget=forms.HiddenInput)

    @classmethod
    def why_not(cls, world: World, caller: Caller, run: Run) -> str | None:
        if reason := access.why_not(world, caller, run, cls.verb):
            return reason
        going = descendants(run.id).filter(Q(ending=None, stopped=False) | Q(unstopped=True), active=True)
        if refusal := undo.why_not_undo([run, *(abridged(going[:1]) if run.children else ())]):
            return refusal.detail
        steps = steps_of_tree(run)
        reversible = calls_among(steps).filter(state="done", undone=False, undo__startswith="{")  # it is JSON text
        is_new = reversible.filter(done_seq__gt=F("run__undo_seq")).exists()
        if is_new or _overrules(world, caller, run) or undos_among(steps).filter(state__in=_REFUSED).exists():
            return None
        return "The undo is queued already." if run.undo_under_way else "It has done nothing that can still be undone."

    @cached_property
    def plan(self) -> UndoPlan:
        world, top = stored_world(), self.run
        tree, done = [top, *abridged(descendants(top.id))], _standing_effects(top)
        for run in tree:
            world.put(run)
        refused = set(undos_among(steps_of_tree(top)).filter(state__in=_REFUSED).values_list("run", "key"))
        failed = {step for step in done if (step.run, UNDO_PREFIX + step.key) in refused}
        undoing = {step.run for step in done if step.is_reversible}
        held_by = (pause for run in tree if run.id in undoing for pause in self._holding(world, run))
        return UndoPlan(
            queue=[step for step in done if step.is_reversible and step not in failed],
            irreversible=[step for step in done if not step.is_reversible],
            failed=[step for step in done if step in failed],
            in_doubt=[run for run in tree if run.unknown],
            held_by=list({(pause.source, pause.seq): pause for pause in held_by}.values()),
            overrules=_overrules(world, self.caller, top),
            fingerprint=undo.fingerprint(tree, [(step.run, step.key) for step in done]),
        )

    def _holding(self, world: World, run: Run) -> list[Pause]:
        passed = undo.passed_pauses(world, self.run, run, partial(access.may_resume, world, self.caller))
        standing = (*run.own_pauses, *inheritance.standing_above(world, run))
        return [pause for pause in standing if pause.id not in passed]

    def clean_retry(self) -> bool:
        if not self.cleaned_data["retry"] and self.plan.failed and not (self.plan.queue or self.plan.irreversible):
            raise forms.ValidationError("These are all that is left to undo. Tick this to try them again.")
        return bool(self.cleaned_data["retry"])

    def act(self) -> None:
        data = self.cleaned_data
        order = undo.UndoOrder(self.why, data["retry"], data["seq"], data["effects"])
        before, plan = _queued(self.run), self.plan
        control.request_undo(self.caller, self.run.id, order)
        after = _queued(self.run)
        then = "A pause holds it up." if plan.held_by else "The agents carry it out, newest first."
        if after - before:
            self.done = f"You queued the undo of {counted(len(after - before), 'effect')}. {then}"
        elif after:
            self.done = f"You confirmed the undo that was queued already. {then}"
        else:
            self.done = "Nothing could be queued for undoing. What cannot be undone is on the owner's list."


def _standing_effects(top: Run) -> list[Effect]:
    """What `undo.standing_effects` gives, in the same order."""
    done = calls_among(steps_of_tree(top)).filter(state="done", undone=False).order_by()
    rows = done.values_list("attempts", "done_seq", "run", "key", Left("undo", 1, output_field=TextField()))
    # The column is JSON text, which starts with a brace unless it is null.
    timed = [(acted_at(attempts), seq, Effect(run, key, undo == "{")) for attempts, seq, run, key, undo in rows]
    return [effect for *_, effect in sorted(timed, key=lambda row: row[:2], reverse=True)]


def _queued(run: Run) -> set[tuple[str, str]]:
    queues = subtree(run).filter(active=True).values_list("id", "undo_queue")
    return {(run_id, key) for run_id, queue in queues for key in queue}


def _overrules(world: World, caller: Caller, run: Run) -> bool:
    return undo.can_overrule(world, run, partial(access.may_resume, world, caller))
