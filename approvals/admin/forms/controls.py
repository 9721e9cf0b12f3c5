"""The forms of the commands on a run or an agent that need more than their fields."""

from typing import Any, ClassVar

from django import forms
from msgspec import UNSET

from approvals import access, masking, models
from approvals.access import Caller
from approvals.admin.forms import typed
from approvals.admin.forms.base import digest
from approvals.admin.forms.commands import CommandForm
from approvals.commands import agents, control, dormancy, steps
from approvals.commands.base import RunCommand
from approvals.domain.records import Run, Step
from approvals.domain.refusals import Conflict
from approvals.models.store import stored_state, subtree, under
from approvals.selectors.abridged import abridged
from approvals.selectors.grace import GraceReach, grace_reaches
from approvals.selectors.sleeps import Sleeps
from approvals.text.html import has_hidden

_MOST_LISTED = 20


class RunForm(CommandForm):
    """It serves any command on a run. `for_command` gives a subclass where there is one."""

    command: type[RunCommand]
    button = ""
    tone = "primary"
    _by_command: ClassVar[dict[type[RunCommand], type["RunForm"]]] = {}

    def __init_subclass__(cls) -> None:
        cls._by_command[cls.command] = cls

    def __init__(self, data: Any, caller: Caller, run: Run, command: type[RunCommand] | None = None) -> None:
        super().__init__(data, caller, run.id, command)
        self.run = run

    @classmethod
    def for_command(cls, command: type[RunCommand], data: Any, caller: Caller, run: Run) -> "RunForm":
        designed = cls._by_command.get(command)
        return designed(data, caller, run) if designed else cls(data, caller, run, command)


def _grace_seconds() -> forms.IntegerField:
    after = "After that it stops at any step. Leave this empty to stop it at once."
    return forms.IntegerField(label="Seconds of grace", required=False, min_value=0, max_value=86400, help_text=after)


class PauseAgents(CommandForm):
    command = agents.PauseAgents
    grace_seconds = _grace_seconds()

    @property
    def grace_reaches(self) -> list[GraceReach]:
        runs = models.Run.objects.all()
        return grace_reaches(runs.filter(under(self.target, "pk")) if self.target else runs)


class Pause(RunForm):
    command, button = control.Pause, "Pause this run and all under it"
    grace_seconds = _grace_seconds()

    @property
    def grace_reaches(self) -> list[GraceReach]:
        return grace_reaches(subtree(self.run))

    @property
    def may_resume(self) -> bool:
        return access.may_resume(stored_state(), self.caller, self.run)


class Resume(RunForm):
    command, button = control.Resume, "Resume and let the agent act"


class TakeOver(RunForm):
    command, button = control.TakeOver, "Pause it and make me the owner"


class Reassign(RunForm):
    command, button = control.Reassign, "Hand the run over"

    def __init__(self, data: Any, caller: Caller, run: Run) -> None:
        super().__init__(data, caller, run)
        approvers = models.Person.objects.filter(is_active=True, is_approver=True).values_list("username", flat=True)
        choices = [("", "Choose a person"), *((name, name) for name in sorted({*approvers, caller.name}))]
        self.fields["owner"] = forms.ChoiceField(label=self.fields["owner"].label, choices=choices)


class Abort(RunForm):
    command, button, tone = control.Abort, "Abort this run for good", "danger"

    def __init__(self, data: Any, caller: Caller, run: Run) -> None:
        super().__init__(data, caller, run)
        if run.ending and not self.command.why_unavailable(stored_state(), caller, run):
            self.initial["force"] = self.fields["force"].required = True
            self.button = "Cut them now"

    @property
    def open_interruptions(self) -> list[Run]:
        seen = access.visible_runs(stored_state(), self.caller) & subtree(self.run)
        return abridged(seen.filter(active=True).exclude(interruptions=()).order_by("opened_at")[:_MOST_LISTED])


class Edit(RunForm):
    command, button = control.Edit, "Save for the agent to confirm"

    def __init__(self, data: Any, caller: Caller, run: Run) -> None:
        super().__init__(data, caller, run)
        items, context = masking.value([run.plan, run.context])
        in_lines = all(typed.kind_for(item) == "text" and item.strip() and "\n" not in item for item in items)
        self._carry("plan_as", "lines" if in_lines else "json")
        as_lines = self["plan_as"].value() == "lines"
        plan = "\n".join(map(str, items)) if as_lines and in_lines else typed.as_json(items)
        self._offer("plan", plan, "Plan, one step a line" if as_lines else "Plan, as a JSON list")
        self._offer("context", typed.as_json(context), "Context, as a JSON object")

    def _carry(self, name: str, value: str) -> None:
        self.fields[name] = forms.CharField(initial=value, widget=forms.HiddenInput)

    def _offer(self, name: str, text: str, label: str) -> None:
        # What counts as untouched is what this person was given, which the agent may have changed since.
        self.fields[name] = typed.text_field("json", text, label=label)
        self._carry(f"{name}_was", digest(text))

    def _touched(self, name: str) -> bool:
        return name in self.data and digest(self.cleaned_data[name]) != self.data.get(f"{name}_was")

    def clean_plan(self) -> Any:
        text = self.cleaned_data["plan"]
        if not self._touched("plan"):
            return UNSET
        if self.data.get("plan_as") == "lines":
            return [line for line in text.split("\n") if line.strip()]
        return typed.read("list", text)

    def clean_context(self) -> Any:
        return typed.read("object", self.cleaned_data["context"]) if self._touched("context") else UNSET


class Wake(RunForm):
    command, button, left_out = dormancy.Wake, "Wake it now", ("key",)
    seq = forms.IntegerField(min_value=0, widget=forms.HiddenInput)

    def command_data(self) -> dict[str, Any]:
        self.command.authorise(stored_state(), self.caller, self.run.id)
        # By seq, because a sleep's key is the agent's text and might not survive a browser.
        seen = models.Sleep.objects.filter(run=self.run.id, state="dormant").first()
        if seen is None or seen.seq > self.cleaned_data["seq"]:
            raise Conflict("stale", "The sleep that you saw is over.")
        return {**super().command_data(), "key": seen.key}


class SendSignal(RunForm):
    command, button = dormancy.Signal, "Send the signal"

    def __init__(self, data: Any, caller: Caller, run: Run) -> None:
        super().__init__(data, caller, run)
        awaited = run.dormancy.signal if run.dormancy else None
        if awaited and awaited.isprintable() and not has_hidden(awaited):
            self.initial["name"] = awaited

    def clean_name(self) -> str:
        """Spaces around it are a slip, unless the awaited signal has them."""
        awaited: str = self.initial.get("name", "")
        return awaited if awaited.strip() == self.cleaned_data["name"] else str(self.cleaned_data["name"])


class ExtendBudget(RunForm):
    command, button = dormancy.ExtendBudget, "Extend this run's budget"

    def __init__(self, data: Any, caller: Caller, run: Run) -> None:
        super().__init__(data, caller, run)
        count, seconds = Sleeps.of(stored_state(), run).shortfall
        self.initial.update(count=count or None, seconds=-(-seconds // 60) * 60 or None)


class Settle(CommandForm):
    command, left_out = steps.Settle, ("key",)
    # By position, because an attempt's id is the agent's text and might not survive a browser.
    attempt = forms.IntegerField(min_value=0, widget=forms.HiddenInput)

    def __init__(self, data: Any, caller: Caller, step: Step) -> None:
        super().__init__(data, caller, step.run)
        self.step = step
        self.initial["attempt"] = next((i for i, a in enumerate(step.attempts) if a.outcome == "unknown"), None)

    def command_data(self) -> dict[str, Any]:
        if (position := self.cleaned_data["attempt"]) >= len(self.step.attempts):
            raise Conflict("not_granted", "This attempt was never granted.")
        return {**super().command_data(), "key": self.step.key, "attempt": self.step.attempts[position].id}
