"""What a person can do to a run's sleep and its budget."""

import uuid
from typing import Any

from django import forms

from approvals import access, models
from approvals.access import Caller
from approvals.actions import dormancy
from approvals.admin.forms import typed
from approvals.admin.forms.controls import ENDED, Control
from approvals.admin.forms.pauses import Seen
from approvals.admin.queries.sleeps import Sleeps
from approvals.admin.words.text import has_hidden
from approvals.api.fields import MAX_SECONDS
from approvals.contract import events
from approvals.contract.refusals import Conflict, Refusal
from approvals.contract.state import Run
from approvals.models.runs import KEY_LENGTH
from approvals.models.store import stored_world

_UNITS = {"minutes": 60, "hours": 3600, "days": 86400}


class Wake(Control, Seen):
    verb, label, icon = "wake", "Wake", "alarm"
    button, done = "Wake it now", "You woke the run."
    presets = ("What it waited for has happened", "It is needed sooner", "Checking on it")

    @staticmethod
    def moot(run: Run) -> str | None:
        return None if run.dormancy else "The run is not asleep."

    def act(self) -> None:
        access.run_for(stored_world(), self.caller, self.run.id, self.verb)
        # By seq, because a sleep's key is the agent's text and might not survive a browser.
        seen = models.Sleep.objects.filter(run=self.run.id, state="dormant").first()
        if seen is None or seen.seq > self.cleaned_data["seq"]:
            raise Conflict("stale", "The sleep that you saw is over.")
        dormancy.wake(self.caller, self.run.id, seen.key, self.why)


class Keyed(Control):
    """Each form that is handed out has a key of its own, so sending it twice acts once."""

    key = forms.CharField(max_length=64, widget=forms.HiddenInput, initial=lambda: f"portal:{uuid.uuid4().hex}")

    @staticmethod
    def moot(run: Run) -> str | None:
        return ENDED if run.ending else None

    def refuse(self, refusal: Refusal) -> None:
        if refusal.code == "key_reused":
            self.add_error(None, "This form was sent before with other values. Open it afresh to send these too.")
        else:
            super().refuse(refusal)


class SendSignal(Keyed):
    verb, label, icon = "signal", "Send a signal", "sensors"
    button, done = "Send the signal", "You sent the signal."
    presets = ("It happened, and the sender did not say", "Passing on a reply")

    name = forms.CharField(label="Signal", max_length=KEY_LENGTH, strip=False)
    payload = typed.text_field(
        "json", label="Its data, as JSON (optional)", help_text='The agent is given this, such as {"eta": "Friday"}.'
    )

    def __init__(self, data: Any, caller: Caller, run: Run) -> None:
        super().__init__(data, caller, run)
        awaited = run.dormancy.signal if run.dormancy else None
        if awaited and awaited.isprintable() and not has_hidden(awaited):
            self.initial["name"] = awaited

    def clean_payload(self) -> Any:
        text = self.cleaned_data["payload"]
        return typed.read("json", text) if text.strip() else None

    def act(self) -> None:
        data = self.cleaned_data
        received = events.SignalReceived(data["key"], data["name"], data["payload"], self.why)
        if dormancy.signal(self.caller, self.run.id, received).signals.get(received.key):
            self.done = "No sleep waits for that signal now. It is kept for the next that does."


class ExtendBudget(Keyed):
    verb, label, icon = "extend", "Extend budget", "more_time"
    button, done = "Extend this run's budget", "You extended the run's dormancy budget."
    presets = ("The wait is expected", "The other side is slow")

    count = forms.IntegerField(label="More sleeps", required=False, min_value=0, max_value=1_000_000)
    time = forms.IntegerField(label="More time", required=False, min_value=0)
    unit = forms.ChoiceField(label="Unit", choices=[(unit, unit) for unit in _UNITS], initial="hours")

    def __init__(self, data: Any, caller: Caller, run: Run) -> None:
        super().__init__(data, caller, run)
        count, seconds = Sleeps.of(stored_world(), run).shortfall
        self.initial["count"] = count or None
        if seconds:
            unit = next((unit for unit in ("days", "hours") if seconds % _UNITS[unit] == 0), "minutes")
            self.initial.update(time=-(-seconds // _UNITS[unit]), unit=unit)

    def act(self) -> None:
        data = self.cleaned_data
        count, seconds = data["count"] or 0, (data["time"] or 0) * _UNITS[data["unit"]]
        if not (count or seconds):
            self.add_error(None, "Give more sleeps, more time or both.")
        elif seconds > MAX_SECONDS:
            self.add_error("time", f"At most {MAX_SECONDS // _UNITS['days']:,} days can be added at once.")
        else:
            extended = events.BudgetExtended(data["key"], self.why, count, seconds)
            dormancy.extend_budget(self.caller, self.run.id, extended)
