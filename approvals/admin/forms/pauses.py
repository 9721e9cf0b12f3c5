"""The fields of a pause and a resume, which are the same for a run, an agent and everything."""

from datetime import datetime
from typing import Any

from django import forms
from django.utils import timezone

from approvals import access, models
from approvals.access import Caller
from approvals.actions import control
from approvals.admin.forms.base import ReasonedForm
from approvals.admin.queries.leeways import Leeway, leeways
from approvals.contract.pauses import PauseOrder, paused_above
from approvals.contract.state import Agent, Pause, Portal
from approvals.contract.state.pauses import grace_end
from approvals.contract.turn import SYSTEM
from approvals.contract.world import World
from approvals.models.store import stored_world, under

_MOST_NAMED = 10


class Forceful(ReasonedForm):
    force = forms.BooleanField(
        required=False,
        label="Also cut open prohibited interruptions",
        help_text="This can leave a sequence half done, such as a debit without its credit. The owner is told.",
    )


class Pausing(Forceful):
    presets = ("Looking into it", "Behaving unexpectedly", "Incident in progress")

    grace_seconds = forms.IntegerField(
        label="Seconds of grace",
        required=False,
        min_value=0,
        max_value=86400,
        help_text="After that it stops at any step. Leave this empty to stop it at once.",
    )

    @property
    def order(self) -> PauseOrder:
        return PauseOrder(self.why, self.cleaned_data["grace_seconds"] or 0, self.cleaned_data["force"])


class Seen(ReasonedForm):
    """`seq` is how far the person had read. A page sends the seq of what it shows, and never updates it live."""

    seq = forms.IntegerField(min_value=0, widget=forms.HiddenInput)


class Resuming(Seen):
    presets = ("Checked, safe to go on", "The problem is fixed", "Paused by mistake")


class _Switch(ReasonedForm):
    """Acts on one agent, or on all of them."""

    done: str

    def __init__(self, data: Any, caller: Caller, target: Agent | Portal) -> None:
        super().__init__(data)
        self.caller, self.target = caller, target
        self.name = target.name if isinstance(target, Agent) else None
        self.what = self.name or "every agent"


class PauseAgents(_Switch, Pausing):
    @property
    def leeways(self) -> list[Leeway]:
        return leeways(models.Run.objects.filter(under(self.name, "pk")) if self.name else models.Run.objects.all())

    def act(self) -> None:
        holder = control.pause_agents(self.caller, self.name, self.order)
        self.done = paused(self.what, grace_end([*holder.pauses, *stored_world().portal().pauses], timezone.now()))


class ResumeAgents(_Switch, Resuming):
    @staticmethod
    def why_not(world: World, caller: Caller, target: Agent | Portal) -> str | None:
        if isinstance(target, Agent):
            above = world.portal().pauses
            if reason := access.why_not_for_agent(world, caller, target, "resume") or (
                above and paused_above(above[0]).detail
            ):
                return reason
        return None if target.pauses else "There is no pause to lift."

    def act(self) -> None:
        self.done = lifted(
            self.what, control.resume_agents(self.caller, self.name, self.why, self.cleaned_data["seq"])[1]
        )


def paused(what: str, grace: datetime | None) -> str:
    if grace is None:
        return f"You paused {what}. No new step is granted, except to finish a prohibited interruption."
    until = f"{timezone.localtime(grace):%H:%M:%S %Z}"
    return f"You asked {what} to pause. It may go on to its next pause point until {until}."


def lifted(what: str, pauses: tuple[Pause, ...]) -> str:
    each = ", ".join(
        f"{'the portal' if pause.by == SYSTEM else pause.by.name} (“{pause.reason[:100]}”)"
        for pause in pauses[:_MOST_NAMED]
    )
    more = f", and {len(pauses) - _MOST_NAMED} more" if len(pauses) > _MOST_NAMED else ""
    return (
        f"You resumed {what}, lifting the pause{'s' * (len(pauses) > 1)} of {each}{more}. Any placed elsewhere stands."
    )
