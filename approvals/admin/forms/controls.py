"""What a person can do to a run."""

from typing import Any, ClassVar

from django import forms

from approvals import access, models
from approvals.access import Act, Caller
from approvals.actions import control
from approvals.admin.forms.base import ReasonedForm
from approvals.admin.forms.pauses import Forceful, Pausing, Resuming
from approvals.contract.state import Run
from approvals.contract.world import World

ENDED = "The run has ended."


class Control(ReasonedForm):
    verb: ClassVar[Act]
    label: ClassVar[str]
    icon: ClassVar[str]
    button: ClassVar[str]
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
    button, done = "Pause this run and all under it", "You asked the run to pause."

    @staticmethod
    def moot(run: Run) -> str | None:
        return None if run.active else ENDED

    def act(self) -> None:
        control.pause(self.caller, self.run.id, self.order)


class Resume(Control, Resuming):
    verb, label, icon = "resume", "Resume", "play_arrow"
    button, done = "Resume and let the agent act", "You resumed the run."

    @staticmethod
    def moot(run: Run) -> str | None:
        if any(pause.source != run.stream for pause in run.pauses):
            return "The pause was placed above this run. Resume it there."
        return None if run.pauses else "The run is not paused."

    def act(self) -> None:
        control.resume(self.caller, self.run.id, self.why, self.cleaned_data["seq"])


class TakeOver(Control, Forceful):
    verb, label, icon = "takeover", "Take over", "front_hand"
    button, done = "Pause it and make me the owner", "You took the run over. Only you can resume it."
    presets = ("The owner is away", "Incident in progress")

    @staticmethod
    def moot(run: Run) -> str | None:
        if run.taken_over:
            return f"{run.owner} has taken this run over already."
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

    @staticmethod
    def moot(run: Run) -> str | None:
        return ENDED if run.ending and not (run.ending == "aborted" and run.interruptions) else None

    def act(self) -> None:
        control.abort(self.caller, self.run.id, self.why, self.cleaned_data["force"])
