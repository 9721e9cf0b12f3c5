"""An agent's settings, and the first steps that make one. Its policy and destinations have pages of their own."""

import re
from datetime import timedelta
from typing import Any

from django import forms
from msgspec.structs import replace

from approvals import models
from approvals.access import Caller
from approvals.admin.forms.base import ActionForm, ReasonedForm
from approvals.admin.forms.fields import Duration, Lines, Parsed, Ticks, named, offer
from approvals.admin.forms.settings import SettingsForm
from approvals.admin.forms.tokens import Minting
from approvals.commands import configuration
from approvals.configfile import names, numbers
from approvals.domain.policy import GROUP_PREFIX
from approvals.domain.records import Agent, AgentSettings
from approvals.domain.refusals import Invalid
from approvals.domain.team.records import Mode


class _AgentForm(SettingsForm[AgentSettings]):
    owner = forms.ChoiceField(help_text="The accountable person. Runs that are open keep the owner they have.")
    backups = Ticks(help_text="They may act as the owner does. Voting needs the approver role.")
    used_by = Ticks(label="Used by", help_text="They may get a token themselves, with agentpause-hook login.")
    tools = Lines(names.tool_pattern, help_text="One on each line, such as refund or email.*. Any other is denied.")
    delegates_to = Ticks(label="Delegates to", help_text="These agents may open runs under this one's.")
    requires_parent = forms.BooleanField(required=False, label="It may only ever be a subagent")
    secret_fields = Lines(
        names.field,
        help_text="Arguments and results to mask by name, one on each line. Known credentials are masked anyway.",
    )
    slack_dm_arguments = forms.BooleanField(
        required=False,
        label="Show arguments in Slack's direct messages",
        help_text="Without them, people can deny there, but must come here to approve or answer.",
    )
    quotas__open_runs = Parsed(numbers.quota, label="Open runs", required=True)
    quotas__pending_approvals = Parsed(numbers.quota, label="Pending approvals", required=True)
    quotas__megabytes_a_day = Parsed(numbers.quota, label="Megabytes a day", required=True)
    escalation__after = Duration(label="Escalate every")
    escalation__expire = Duration(label="Expire after")
    limits__lease = Duration(label="A step")
    limits__prohibited_interruption = Duration(label="A prohibited interruption")
    limits__heartbeat = Duration(label="Between heartbeats")
    dormancy__max_count = Parsed(numbers.sleeps, label="Sleeps")
    dormancy__max_total = Duration(label="Time asleep", required=False)
    dormancy__per = Duration(label="Period", required=False)
    dormancy__each_run = forms.BooleanField(required=False, label="Each run has its own budget in that period")

    def __init__(self, data: Any, caller: Caller, settings: AgentSettings, name: str = "") -> None:
        super().__init__(data, settings)
        self.caller = caller
        active = models.Person.objects.filter(is_active=True).values_list("pk", flat=True)
        others = models.Agent.objects.in_use().exclude(pk=name).values_list("pk", flat=True)
        groups = [GROUP_PREFIX + name for name in models.Membership.objects.values_list("group", flat=True).distinct()]
        # What it has now is always on offer, or sending the form would drop it.
        owners = named([*active.filter(is_approver=True), *([settings.owner] if name else [])])
        offer(
            self,
            owner=owners if name else [("", "Choose a person"), *owners],
            backups=named([*active, *groups, *settings.backups]),
            used_by=named([*active, *groups, *settings.used_by]),
            delegates_to=named([*others, *settings.delegates_to]),
        )

    def clean_tools(self) -> tuple[str, ...]:
        tools: tuple[str, ...] = self.cleaned_data["tools"]
        for tool in tools:
            if re.search(r"[\s,]", tool) and tool not in self.settings.tools:
                raise forms.ValidationError(
                    f'"{tool}" looks like several tools. Put each on its own line, and write ? for a space in a name.'
                )
        return tools


def _bounded(settings: AgentSettings) -> AgentSettings:
    # The config file has no way to say "no limit at all", so it could not hold such an agent.
    if settings.dormancy.max_count is None and settings.dormancy.max_total is None:
        raise Invalid("dormancy__max_count", "Limit the sleeps, the time asleep, or both.")
    return settings


class AddAgent(_AgentForm):
    presets = ("A new agent", "A trial", "Replacing another agent")

    name = Parsed(
        names.agent, required=True, help_text="Such as refund-bot. It cannot be changed, because the journal names it."
    )

    def __init__(self, data: Any, caller: Caller) -> None:
        super().__init__(data, caller, AgentSettings(owner=caller.name))

    def act(self) -> None:
        configuration.add(self.caller, self.cleaned_data["name"], _bounded(self.filled()), self.why)


class EditAgent(_AgentForm):
    presets = ("The team has changed", "Its job has changed", "Correcting a mistake")

    def __init__(self, data: Any, caller: Caller, agent: Agent) -> None:
        super().__init__(data, caller, agent.settings, agent.name)
        self.agent = agent

    def act(self) -> None:
        configuration.change(self.caller, self.agent.name, lambda current: _bounded(self.revise(current)), self.why)


class SwitchMode(ReasonedForm):
    def __init__(self, data: Any, caller: Caller, agent: str, mode: Mode) -> None:
        self.presets = ("The rules fit what it does",) if mode == "enforce" else ("Learning what it does",)
        super().__init__(data)
        self.caller, self.agent, self.mode = caller, agent, mode

    def act(self) -> None:
        configuration.change(self.caller, self.agent, lambda current: replace(current, mode=self.mode), self.why)


TOOL = "refund"
_REASON = "Following the first steps"


class NameAgent(ActionForm):
    name = Parsed(names.agent, required=True, label="The agent's name", help_text="Such as refund-bot, with no spaces.")

    def __init__(self, data: Any, caller: Caller) -> None:
        super().__init__(data)
        self.caller = caller

    def act(self) -> None:
        configuration.add(
            self.caller, self.cleaned_data["name"], AgentSettings(owner=self.caller.name, tools=(TOOL,)), _REASON
        )


class MakeTrialToken(Minting):
    """It is pasted into a terminal, whose history keeps it, so it lasts for a day."""

    def __init__(self, data: Any, caller: Caller, agent: str) -> None:
        super().__init__(data)
        self.caller, self.agent = caller, agent

    def act(self) -> None:
        self.mint(agent=self.agent, lifetime=timedelta(days=1), reason=_REASON)
