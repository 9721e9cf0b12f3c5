"""What a person can do to a run."""

from typing import Any, ClassVar

from django import forms
from django.db.models import QuerySet

from approvals import access, models
from approvals.access import Act, Caller
from approvals.actions import control
from approvals.admin.forms.base import ReasonedForm
from approvals.admin.forms.pauses import Forceful, Pausing, Resuming, lifted, paused
from approvals.admin.queries.abridged import abridged
from approvals.admin.queries.leeways import Leeway, leeways
from approvals.admin.words.runs import grace_of
from approvals.contract import pauses
from approvals.contract.state import Run
from approvals.contract.world import World
from approvals.models.store import stored_world, subtree

ENDED = "The run has ended."
_MOST_LISTED = 20


class Control(ReasonedForm):
    verb: ClassVar[Act]
    label: ClassVar[str]
    icon: ClassVar[str]
    button: str
    done: str
    tone: ClassVar[str] = "primary"

    def __init__(self, data: Any, caller: Caller, run: Run) -> None:
        super().__init__(data)
        self.caller, self.run = caller, run

    @staticmethod
    def moot(run: Run) -> str | None:
        """Why the run's state leaves nothing for this to do. Only a hint: the rules judge what is sent."""
        return None

    @classmethod
    def why_not(cls, world: World, caller: Caller, run: Run) -> str | None:
        return access.why_not(world, caller, run, cls.verb) or cls.moot(run)


class Pause(Control, Pausing):
    verb, label, icon = "pause", "Pause", "pause"
    button = "Pause this run and all under it"

    @staticmethod
    def moot(run: Run) -> str | None:
        return None if run.active else ENDED

    @property
    def leeways(self) -> list[Leeway]:
        return leeways(subtree(self.run))

    @property
    def may_resume(self) -> bool:
        return access.may_resume(stored_world(), self.caller, self.run)

    def act(self) -> None:
        self.done = paused("the run", grace_of(control.pause(self.caller, self.run.id, self.order)))


class Resume(Control, Resuming):
    verb, label, icon = "resume", "Resume", "play_arrow"
    button = "Resume and let the agent act"

    @staticmethod
    def moot(run: Run) -> str | None:
        if not run.pauses:
            return "The run is not paused."
        refusal = pauses.why_not_resume(stored_world(), run)
        return refusal.detail if refusal else None

    def act(self) -> None:
        self.done = lifted("the run", control.resume(self.caller, self.run.id, self.why, self.cleaned_data["seq"])[1])


class TakeOver(Control, Forceful):
    verb, label, icon = "takeover", "Take over", "front_hand"
    button, done = "Pause it and make me the owner", "You took the run over, and it is paused."
    presets = ("The owner is away", "Incident in progress")

    @staticmethod
    def moot(run: Run) -> str | None:
        if kept := access.kept_by_a_takeover(stored_world(), run):
            return f"{kept.owner} has taken {'this run' if kept.id == run.id else 'a run above this one'} over already."
        return None if run.active else ENDED

    def act(self) -> None:
        control.take_over(self.caller, self.run.id, self.why, self.cleaned_data["force"])


class Reassign(Control):
    verb, label, icon = "reassign", "Reassign", "person"
    button, done = "Hand the run over", "You reassigned the run."
    presets = ("Handing over my shift", "They know this case")

    def __init__(self, data: Any, caller: Caller, run: Run) -> None:
        super().__init__(data, caller, run)
        approvers = models.Person.objects.filter(is_active=True, is_approver=True).values_list("username", flat=True)
        choices = [("", "Choose a person"), *((name, name) for name in sorted({*approvers, caller.name}))]
        self.fields["owner"] = forms.ChoiceField(label="New owner", choices=choices)

    def act(self) -> None:
        control.reassign(self.caller, self.run.id, self.cleaned_data["owner"], self.why)


class Abort(Control, Forceful):
    verb, label, icon, tone = "abort", "Abort", "block", "danger"
    button, done = "Abort this run for good", "You aborted the run."
    presets = ("The task is no longer needed", "Behaving unsafely", "Started by mistake")

    def __init__(self, data: Any, caller: Caller, run: Run) -> None:
        super().__init__(data, caller, run)
        if run.ending and not self.moot(run):
            self.initial["force"] = self.fields["force"].required = True
            self.button, self.done = "Cut them now", "You cut the open prohibited interruptions."

    @staticmethod
    def moot(run: Run) -> str | None:
        return ENDED if run.ending and not _with_open_interruptions(run).exists() else None

    @property
    def open_interruptions(self) -> list[Run]:
        seen = access.visible_runs(stored_world(), self.caller) & _with_open_interruptions(self.run)
        return abridged(seen.order_by("opened_at")[:_MOST_LISTED])

    def act(self) -> None:
        control.abort(self.caller, self.run.id, self.why, self.cleaned_data["force"])


def _with_open_interruptions(run: Run) -> QuerySet[models.Run]:
    return subtree(run).filter(active=True).exclude(interruptions=())
