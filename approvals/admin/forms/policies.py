"""Changing a policy. Each form makes a draft, shows what it would do, and saves it once that has been seen."""

from collections import defaultdict
from typing import Any

from django import forms
from msgspec.structs import replace

from approvals import models
from approvals.access import Caller
from approvals.admin.forms.base import NO_REASON, ReasonedForm, digest
from approvals.admin.forms.fields import Parsed
from approvals.admin.forms.trials import Trial
from approvals.commands import policies, trials
from approvals.configfile import durations, names, numbers
from approvals.configfile import policies as policy_file
from approvals.configfile.writer import write_part_tests
from approvals.domain.policy import GROUP_PREFIX, Policy, Rule, Total, conditions, is_group
from approvals.domain.records import Agent
from approvals.domain.refusals import Invalid
from approvals.domain.team import configuration
from approvals.models.store import as_records
from approvals.selectors.proposals import Proposal
from approvals.text.html import counted, listing, say
from approvals.text.rules import amount, rule_sentence

EFFECTS = [("allow", "Allow it"), ("ask", "Ask a person"), ("deny", "Deny it")]


class PolicyForm(ReasonedForm):
    presets: tuple[str, ...] = ("Tightening control", "Too many requests", "Correcting a mistake")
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
        state = trials.try_configuration(self.caller, policies.with_policy(self.agent, draft)).state
        after = state.agent(self.agent.name)
        self.warnings = configuration.warnings(state, after)
        self.trial = Trial.of(self.caller, after.name, self.agent.settings, after.settings, trials.USUAL_PERIOD)


class SetDefault(PolicyForm):
    default = forms.ChoiceField(label="When no rule matches a call", choices=EFFECTS, widget=forms.RadioSelect)
    coding = forms.BooleanField(required=False, label="Use the shipped policy for coding agents too")

    def __init__(self, data: Any, caller: Caller, agent: Agent) -> None:
        super().__init__(data, caller, agent)
        self.initial = {"default": self.policy.default, "coding": self.policy.use is not None}

    def draft(self) -> Policy:
        use = (self.policy.use or policy_file.shipped("coding")) if self.cleaned_data["coding"] else None
        return replace(
            self.policy, default=self.cleaned_data["default"], use=use, without=self.policy.without if use else ()
        )


class AddProposed(PolicyForm):
    presets = ("Seen while observing",)

    def __init__(self, data: Any, caller: Caller, agent: Agent, proposals: list[Proposal]) -> None:
        super().__init__(data, caller, agent)
        # By digest, so that a rule which has widened since the page was shown is not the one that was ticked.
        self._rules = {digest(proposal.rule): proposal.rule for proposal in proposals}
        label = '<span>{} <span class="muted">{}</span></span>'
        choices = [
            (digest(one.rule), say(label, rule_sentence(one.rule), counted(one.calls, "call"))) for one in proposals
        ]
        self.fields["rules"] = forms.MultipleChoiceField(
            label="Tick what should go unasked",
            help_text="A rule for a command allows only the words that were seen. You can widen it afterwards.",
            choices=choices,
            widget=forms.CheckboxSelectMultiple,
            error_messages={"invalid_choice": "New calls have changed a proposal. Tick it again."},
        )

    def draft(self) -> Policy:
        return replace(
            self.policy, rules=(*self.policy.rules, *map(self._rules.__getitem__, self.cleaned_data["rules"]))
        )


class ReplacePolicy(PolicyForm):
    """Removing a rule, or restoring a version: there is nothing to fill in, so it opens on its review."""

    def __init__(self, data: Any, caller: Caller, agent: Agent, draft: Policy) -> None:
        super().__init__(data, caller, agent)
        self._draft = draft
        if data is None and draft != self.policy:
            self._review(draft)

    def draft(self) -> Policy:
        return self._draft


def _period(text: str) -> dict[str, Any]:
    return {"per": durations.seconds_with_unit(text)} if text.strip().isdecimal() else policy_file.period(text)


_TOTAL = ("sum", "by", "per", "over", "zone", "shared", "each_person")


class RuleForm(PolicyForm):
    rule: Rule

    name = Parsed(names.rule, required=True, widget=forms.TextInput, help_text="Approvers see it.")
    tool = Parsed(
        lambda text: names.rule_tool(names.tool_patterns(text)),
        help_text="A name, a pattern such as email.*, or several as in Edit | Write. Leave it empty for any tool.",
    )
    tests = Parsed(
        policy_file.part_tests,
        rows=3,
        if_empty={},
        label="Command, path, SQL or URL",
        example="command: git push\nflags: [--force, -f]",
        help_text="Optional, and written as in the config file. The rule is then about each such part of a call.",
    )
    when = Parsed(
        conditions.checked,
        rows=2,
        label="Condition",
        help_text='CEL over args and tool, such as args.amount <= 100 && args.currency == "USD". Empty means always.',
    )
    then = forms.ChoiceField(label="Then", choices=EFFECTS, widget=forms.RadioSelect, initial="allow")
    quorum = Parsed(numbers.quorum, label="Votes needed", initial="1")
    confirm = forms.BooleanField(required=False, label="Instead, the person whom the call is for confirms it")
    one_by_one = forms.BooleanField(required=False, label="Each request is approved alone, never in a group")
    step_up = forms.BooleanField(required=False, label="Each vote needs a passkey or an authenticator code")
    message = Parsed(
        policy_file.message, widget=forms.TextInput, help_text="Optional. The model and the approver read it."
    )
    observe = forms.BooleanField(
        required=False, label="Only observe it: record what it would say, and change no verdict"
    )
    sum = Parsed(conditions.of_the_whole, label="Add up", help_text="Such as args.amount. Empty counts the calls.")
    by = Parsed(conditions.of_the_whole, label="For each", help_text="Such as args.order. Empty keeps one total.")
    per = Parsed(_period, label="Period", help_text="The last 15m, 24h or 7d, or the calendar's day, week or month.")
    over = Parsed(numbers.threshold, label="Applies over", help_text="Such as 1000 or 99.50.")
    zone = Parsed(
        policy_file.zone, label="Time zone", help_text="Of the calendar, such as Europe/Berlin. Empty is UTC."
    )
    shared = Parsed(names.rule, label="Shared as", help_text="Rules of any agent with this name add to one total.")
    each_person = forms.BooleanField(required=False, label="Each person has their own")

    def __init__(self, data: Any, caller: Caller, agent: Agent, old: Rule | None) -> None:
        super().__init__(data, caller, agent)
        self.old = old
        self.fields["approvers"] = forms.MultipleChoiceField(
            label="Who decides",
            required=False,
            choices=_approvers([*(old.approvers if old else ())]),
            widget=forms.CheckboxSelectMultiple,
            help_text="With nobody ticked, the run's owners and backups decide.",
        )
        if old:
            self.initial = {
                key: getattr(old, key)
                for key in (
                    "name",
                    "when",
                    "then",
                    "approvers",
                    "quorum",
                    "confirm",
                    "one_by_one",
                    "step_up",
                    "message",
                    "observe",
                )
            }
            self.initial["tests"] = write_part_tests(old)
            self.initial["tool"] = " | ".join(old.patterns)
            self.fields["name"].help_text = "Approvers see it. Renaming a rule makes its unused approvals ask again."
        if old and (total := old.total):
            self.initial.update(
                sum=total.sum, by=total.by, per=total.calendar or durations.text(total.per), over=amount(total.over)
            )
            self.initial.update(zone=total.calendar and total.zone, shared=total.shared, each_person=total.each_person)

    @property
    def total_inputs(self) -> list[forms.BoundField]:
        return [self[name] for name in _TOTAL]

    @property
    def has_total(self) -> bool:
        return any(field.value() for field in self.total_inputs)

    @property
    def unknown_tools(self) -> list[str]:
        return self.rule.misses(self.agent.settings.tools)

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if any(rule.name == name and rule is not self.old for rule in self.policy.rules):
            raise forms.ValidationError(f'Another rule is named "{name}".')
        return name

    def clean(self) -> None:
        data = self.cleaned_data
        counts = any(data.get(name) is not None and data[name] is not False for name in _TOTAL)
        for name in ("per", "over"):
            if counts and name in data and data[name] is None:
                self.add_error(name, "A total needs this.")
        if self.errors:
            return
        self.rule = Rule(
            name=data["name"], tool=data["tool"] or "*", when=data["when"], then=data["then"], **data["tests"]
        )
        self.rule = replace(self.rule, message=data["message"], observe=data["observe"])
        if data["then"] == "ask":  # otherwise these are out of sight
            kept = [name for name in (self.old.approvers if self.old else ()) if name in data["approvers"]]
            approvers = tuple(dict.fromkeys([*kept, *data["approvers"]]))
            self.rule = replace(self.rule, approvers=approvers, quorum=data["quorum"] or 1, confirm=data["confirm"])
            self.rule = replace(self.rule, one_by_one=data["one_by_one"], step_up=data["step_up"])
        if counts:
            zone = data["zone"] if data["zone"] and "calendar" in data["per"] else "UTC"
            self.rule = replace(
                self.rule, total=Total(**{name: data[name] for name in _TOTAL} | data["per"] | {"zone": zone})
            )
        if self.rule.fault:
            field, problem = self.rule.fault
            self.add_error(field if field in self.fields else "tests", problem)

    def draft(self) -> Policy:
        rules = [self.rule if rule is self.old else rule for rule in self.policy.rules]
        return replace(self.policy, rules=tuple(rules if self.old in self.policy.rules else [*rules, self.rule]))


def _approvers(named: list[str]) -> list[tuple[str, str]]:
    """Every group and voter, and whoever the rule names already, so that saving it drops nobody unseen."""
    groups: dict[str, list[str]] = defaultdict(list, {name: [] for name in named if is_group(name)})
    people = []
    for person in as_records(models.Person.objects.order_by("username")):
        votes = person.is_active and person.is_approver
        if votes or person.username in named:
            people.append((person.username, say("{}" if votes else "{} (cannot vote now)", person.username)))
        for group in person.groups:
            groups[GROUP_PREFIX + group] += [person.username] if votes else []
    label = '<span>The group {} <span class="muted">({})</span></span>'
    choices = [
        *(
            (group, say(label, group.removeprefix(GROUP_PREFIX), listing(voters or ["no voters"], most=4)))
            for group, voters in sorted(groups.items())
        ),
        *people,
    ]
    return sorted(choices, key=lambda choice: choice[0] not in named)
