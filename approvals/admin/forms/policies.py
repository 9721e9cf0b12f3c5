"""Changing a policy. Each form makes a draft, shows what it would do, and saves it once that has been seen."""

from typing import Any, ClassVar

from django import forms
from msgspec.structs import replace

from approvals.access import Caller
from approvals.actions import policies, trials
from approvals.admin.forms.base import NO_REASON, ReasonedForm, digest
from approvals.admin.forms.trials import Trial
from approvals.contract import configuration
from approvals.contract.policy import Policy
from approvals.contract.refusals import Invalid
from approvals.contract.state import Agent

EFFECTS = [("allow", "Allow it"), ("ask", "Ask a person"), ("deny", "Deny it")]


class PolicyForm(ReasonedForm):
    presets: ClassVar[tuple[str, ...]] = ("Tightening control", "Too many requests", "Correcting a mistake")
    use_required_attribute = False

    saved: Agent | None = None
    trial: Trial | None = None
    warnings: list[str]

    version = forms.IntegerField(widget=forms.HiddenInput)

    def __init__(self, data: Any, caller: Caller, agent: Agent) -> None:
        super().__init__(data)
        self.caller, self.agent, self.policy = caller, agent, agent.settings.policy

    def draft(self) -> Policy:
        raise NotImplementedError

    def clean_reason(self) -> str:
        """Looking needs no reason. Saving does, and `act` asks for it."""
        given = self.cleaned_data.get("preset") or self.cleaned_data["reason"]
        return super().clean_reason() if given else ""

    @property
    def based_on(self) -> Any:
        return self.first_seen.get("version", self.agent.policy_version)

    @property
    def fingerprint(self) -> str:
        return digest([self.agent.policy_version, self.draft()])

    def act(self) -> None:
        agent, version = self.agent, self.cleaned_data["version"]
        policies.require_version(agent, version)
        draft = self.draft()
        if "try" in self.data:
            return
        if draft == self.policy:
            raise Invalid("", "This changes nothing.")
        confirmed = self.data.get("reviewed") == self.fingerprint
        if confirmed and self.why:
            self.saved = policies.save(self.caller, agent.name, draft, version, self.why)
        else:
            self._review(draft)
            if confirmed:
                raise Invalid("reason", NO_REASON)

    def _review(self, draft: Policy) -> None:
        world = trials.try_configuration(self.caller, policies.with_policy(self.agent, draft)).world
        after = world.agent(self.agent.name)
        self.warnings = configuration.warnings(world, after)
        self.trial = Trial.of(self.caller, after.name, self.agent.settings, after.settings, trials.USUAL_PERIOD)


class SetDefault(PolicyForm):
    default = forms.ChoiceField(label="When no rule matches a call", choices=EFFECTS, widget=forms.RadioSelect)

    def __init__(self, data: Any, caller: Caller, agent: Agent) -> None:
        super().__init__(data, caller, agent)
        self.initial = {"default": self.policy.default}

    def draft(self) -> Policy:
        return replace(self.policy, default=self.cleaned_data["default"])


class ReplacePolicy(PolicyForm):
    """Removing a rule, or restoring a version: there is nothing to fill in, so it opens on its review."""

    def __init__(self, data: Any, caller: Caller, agent: Agent, draft: Policy) -> None:
        super().__init__(data, caller, agent)
        self._draft = draft
        if data is None and draft != self.policy:
            self._review(draft)

    def draft(self) -> Policy:
        return self._draft
