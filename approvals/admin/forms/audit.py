"""The audit log's filters and settings, erasing a run, and legal holds."""

from datetime import timedelta
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django import forms
from django.http import QueryDict
from django.utils import timezone

from approvals import access, models
from approvals.access import Caller
from approvals.admin.forms.base import ReasonedForm
from approvals.admin.forms.fields import Duration, Parsed
from approvals.admin.forms.settings import SettingsForm
from approvals.commands import configuration, erasure, packs
from approvals.domain.evidence.erasure import why_not
from approvals.domain.records import PORTAL_STREAM, AuditSettings, LegalHold, Run
from approvals.domain.refusals import Conflict, Invalid
from approvals.domain.state import State
from approvals.selectors import log_filters

_KINDS = {
    "approvals": "Requests and decisions",
    "steps": "Steps",
    "control": "Pauses, edits and undos",
    "config": "Policy, people and tokens",
    "accounts": "Sign-ins and passwords",
    "grants": "Standing grants",
    "evidence": "Exports and verifications",
    "erasure": "Erasures and legal holds",
    "runs": "Runs",
    "sleeps": "Dormancy",
    "escalations": "Escalations and notices",
}
_LABELS = {"q": "Search"}


class FilterBar:
    def __init__(self, query: QueryDict, *others: str) -> None:
        """`others` name what the query may hold besides filters."""
        asked = {name: values for name, values in query.lists() if name not in others and any(values)}
        self.given = {name: values[-1] for name, values in asked.items()}
        self.filters, self.problems = log_filters.read(self.given)
        self.problems |= {name: "It can be given only once." for name, values in asked.items() if len(values) > 1}

    @property
    def query(self) -> str:
        return urlencode(self.given)

    @property
    def complaints(self) -> list[tuple[str, str]]:
        return [(_LABELS.get(name, name.capitalize()), problem) for name, problem in self.problems.items()]

    @property
    def today(self) -> str:
        return timezone.localdate().isoformat()

    @property
    def agents(self) -> Any:
        return models.Agent.objects.order_by("name").values_list("name", flat=True)

    @property
    def people(self) -> Any:
        return models.Person.objects.order_by("username").values_list("username", flat=True)

    @property
    def kinds(self) -> list[tuple[str, str, list[str]]]:
        types = log_filters.kinds()
        return [(kind, _KINDS.get(kind, kind.capitalize()), types[kind]) for kind in {**_KINDS, **types}]


class PackChoice:
    """What was typed for a period pack. Until it is sent, it has the log's filters."""

    def __init__(self, sent: QueryDict, bar: FilterBar) -> None:
        self.chosen: dict[str, str] | None = None
        self.problem: Invalid | None = None
        self.sample, self.seed = sent.get("sample", ""), sent.get("seed", "")
        self.since, self.until, self.agents = bar.given.get("from", ""), bar.given.get("to", ""), [bar.filters.agent]
        if sent.get("file") == "pack":
            self.since, self.until, self.agents = (
                sent.get("pack_from", ""),
                sent.get("pack_to", ""),
                sent.getlist("agents"),
            )
            try:
                self.chosen = packs.selection(self.since, self.until, self.agents, self.sample, self.seed)
            except Invalid as problem:
                self.problem = problem


class Shortening(NamedTuple):
    seconds: int
    runs: int  # that ended longer ago than that


class EditAuditSettings(SettingsForm[AuditSettings]):
    presets = ("Our retention policy", "The auditors asked for it", "Correcting a mistake")
    unconfirmed: Shortening | None = None

    checkpoint_every = Duration(label="Send a checkpoint every", help_text="To the audit log's destinations.")
    verify_every = Duration(label="Verify the log every", help_text="A failure is sent to the same destinations.")
    retention = Duration(label="Erase ended runs after", required=False, help_text="Empty keeps them for ever.")

    def __init__(self, data: Any, caller: Caller, settings: AuditSettings) -> None:
        super().__init__(data, settings)
        self.caller = caller

    def act(self) -> None:
        configuration.change_audit(self.caller, self._confirmed, self.why)

    def _confirmed(self, current: AuditSettings) -> AuditSettings:
        """Someone who types 9m for nine months has asked for nine minutes, and erasing cannot be undone."""
        revised = self.revise(current)
        kept = revised.retention
        if kept and (current.retention is None or kept < current.retention) and self.data.get("erase") != str(kept):
            overdue = models.Run.objects.filter(active=False, ended_at__lte=timezone.now() - timedelta(seconds=kept))
            self.unconfirmed = Shortening(kept, overdue.count())
            raise Conflict("unconfirmed", "Nothing is saved yet. Confirm the retention below.")
        return revised


class Erase(ReasonedForm):
    presets = ("The person concerned asked for it", "It holds data that should not have been recorded")

    understood = forms.BooleanField(
        label="I understand that this cannot be taken back", error_messages={"required": "Tick this to erase the run."}
    )

    def __init__(self, data: Any, caller: Caller, run: Run) -> None:
        super().__init__(data)
        self.caller, self.run = caller, run

    @staticmethod
    def why_not(state: State, caller: Caller, run: Run) -> str | None:
        if not access.is_administrator(state, caller):
            return "Only an administrator may erase a run."
        refusal = why_not(state, run)
        return refusal.detail if refusal else None

    def act(self) -> None:
        erasure.erase(self.caller, self.run.id, self.why)


class PlaceHold(ReasonedForm):
    presets = ("Litigation is pending or expected", "A regulator asked for it", "An investigation is open")

    subject = forms.ChoiceField(label="Keep")
    run = Parsed(log_filters.run_id, label="The run's id", help_text="Or the start of it. Only for a hold on one run.")

    def __init__(self, data: Any, caller: Caller, run_id: str) -> None:
        super().__init__(data)
        self.caller = caller
        agents = models.Agent.objects.order_by("name").values_list("name", flat=True)
        choices = [("run", "One run, with those above and below it"), (PORTAL_STREAM, "Every run")]
        choices += [(f"agent:{name}", f"The runs of {name}") for name in agents]
        self.fields["subject"] = forms.ChoiceField(label="Keep", choices=choices)
        self.initial = {"subject": "run", "run": run_id if run_id.isprintable() else ""}

    def clean_run(self) -> str | None:
        run_id: str | None = self.cleaned_data["run"]
        if run_id and self.cleaned_data.get("subject") != "run":
            raise forms.ValidationError("Leave this empty, or choose to keep one run.")
        if not run_id and self.cleaned_data.get("subject") == "run":
            raise forms.ValidationError("Say which run. Its id is the last part of its page's address.")
        return run_id

    def act(self) -> None:
        run_id = self.cleaned_data["run"]
        erasure.place_hold(self.caller, f"run:{run_id}" if run_id else self.cleaned_data["subject"], self.why)


class LiftHold(ReasonedForm):
    presets = ("The matter is closed", "It was placed by mistake")

    def __init__(self, data: Any, caller: Caller, hold: LegalHold) -> None:
        super().__init__(data)
        self.caller, self.hold = caller, hold

    def act(self) -> None:
        erasure.lift_hold(self.caller, self.hold.id, self.why)
