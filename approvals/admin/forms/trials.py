"""Trying a call on a policy, and a config file on the past. Neither saves anything."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django import forms
from django.utils import timezone

from approvals.access import Caller
from approvals.admin.forms import typed
from approvals.admin.forms.base import ActionForm, Prose
from approvals.admin.forms.fields import MONO, Duration
from approvals.commands import trials
from approvals.commands.configuration import current
from approvals.configfile import ConfigError, read_draft, write
from approvals.configfile.cases import USUAL_PROJECT
from approvals.domain.policy import Match, Policy, Situation
from approvals.domain.policy.trials import Ruling
from approvals.domain.reading import paths
from approvals.domain.reading.parts import Place
from approvals.domain.records import AgentSettings
from approvals.domain.refusals import Invalid
from approvals.domain.team import configuration

MOST_STEPS = 5000  # for each agent, because someone is waiting for the page
_LARGEST_FILE = 2**20


class Sample(ActionForm):
    prefix = "sample"
    use_required_attribute = False  # it may share a form with a rule, which is sent without it
    ruling: Ruling | None = None
    overruled: list[Match]

    tool = forms.CharField(label="Sample tool", max_length=255, widget=forms.TextInput(MONO))
    args = Prose(
        label="Sample arguments, as JSON", widget=forms.Textarea({**MONO, "rows": 3, "placeholder": '{"amount": 180}'})
    )

    project = forms.RegexField(
        "^/",
        required=False,
        label="In the project",
        max_length=2000,
        widget=forms.TextInput({**MONO, "placeholder": USUAL_PROJECT}),
        error_messages={"invalid": "Start with /."},
    )

    def __init__(self, data: Any, caller: Caller, agent: str, draft: Policy | None = None, **options: Any) -> None:
        super().__init__(data, **options)
        self.caller, self.agent, self.draft = caller, agent, draft

    def clean_args(self) -> Any:
        return typed.read("object", self.cleaned_data["args"] or "{}")

    def act(self) -> None:
        project = self.cleaned_data["project"] or USUAL_PROJECT
        place = Place(directory=project, project=paths.project_of(project, None))
        call = Situation(
            tool=self.cleaned_data["tool"], args=self.cleaned_data["args"], now=timezone.now(), place=place
        )
        self.ruling, self.overruled = trials.explain_call(self.caller, self.agent, self.draft, call)


@dataclass(frozen=True)
class Trial:
    """What a draft would do to one agent."""

    agent: str
    before: AgentSettings
    after: AgentSettings
    replay: trials.Replay

    @classmethod
    def of(cls, caller: Caller, agent: str, before: AgentSettings, after: AgentSettings, period: timedelta) -> "Trial":
        replay = trials.replay(caller, agent, after, period, most_steps=MOST_STEPS, most_examples=10)
        return cls(agent, before, after, replay)

    @property
    def counts(self) -> list[tuple[str, str, int]]:
        return [(now, draft, count) for (now, draft), count in self.replay.changes.most_common()]

    @property
    def differing(self) -> int:
        return self.replay.changes.total()


class DraftFile(ActionForm):
    tried = False
    outcomes: list[Trial]
    new_agents: list[str]
    warnings: list[str]

    # A line's number must be the one that its author sees, so nothing is stripped.
    text = Prose(label="A config file", strip=False, widget=forms.Textarea({**MONO, "rows": 14, "wrap": "off"}))
    file = forms.FileField(
        label="Or choose one", required=False, help_text="A chosen file is used instead of the text above."
    )
    since = Duration(label="How far back", required=True, initial="30d", help_text="Such as 12h or 7d.")

    def __init__(self, data: Any, files: Any, caller: Caller) -> None:
        super().__init__(data, files or None)
        self.caller = caller
        if not self.is_bound:
            self.initial = {"text": write(current(caller))}

    def act(self) -> None:
        upload = self.cleaned_data["file"]
        field = "file" if upload else "text"
        content = upload.read(_LARGEST_FILE + 1) if upload else self.cleaned_data["text"].encode()
        if len(content) > _LARGEST_FILE:
            raise Invalid(field, "This is over 1 MiB. Test it with agentpause policy test.")
        if not content.strip():
            raise Invalid(field, "Paste a config file, or choose one.")
        try:
            self._try(content)
        except ConfigError as error:
            raise Invalid(field, f"{upload.name}, {error}" if upload else str(error)) from None

    def _try(self, content: bytes) -> None:
        draft = read_draft(content)
        try:
            changes, state, _ = trials.try_configuration(self.caller, draft.configuration)
        except Invalid as refusal:
            raise draft.locate(refusal) from None
        period = timedelta(seconds=self.cleaned_data["since"])
        self.outcomes = [
            Trial.of(self.caller, change.name, change.before, change.after, period)
            for change in changes
            if isinstance(change.before, AgentSettings)
            and isinstance(change.after, AgentSettings)
            and (change.before.policy, change.before.tools) != (change.after.policy, change.after.tools)
        ]
        self.new_agents = [change.name for change in changes if change.kind == "agent" and change.before is None]
        self.warnings = [warning for agent in state.agents() for warning in configuration.warnings(state, agent)]
        self.tried = True
