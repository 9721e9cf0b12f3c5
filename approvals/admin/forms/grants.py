"""Making a standing grant from a request, and revoking one."""

import glob
import re
from datetime import UTC, datetime
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple

from django import forms
from django.utils import timezone
from django.utils.safestring import SafeString

from approvals import access, masking
from approvals.access import Caller
from approvals.admin import similar_calls
from approvals.admin.forms.base import ReasonedForm, digest
from approvals.admin.forms.fields import Duration, Parsed
from approvals.admin.similar_calls import Bound
from approvals.commands import grants, trials
from approvals.configfile import numbers
from approvals.domain.approvals import authority
from approvals.domain.approvals.grants import LONGEST, covers
from approvals.domain.policy import conditions
from approvals.domain.records import Approval, Grant, GrantTerms
from approvals.domain.refusals import Invalid
from approvals.domain.state import State
from approvals.domain.steps import situations
from approvals.text.html import code, say

_MOST_INPUTS = 50
_LONGEST_CONDITION = 10_000
_WAYS = [("pick", "By argument"), ("cel", "Edit as CEL")]
_BOUNDS = {"same": "The same value", "any": "Any value", "most": "At most"}


class Review(NamedTuple):
    terms: GrantTerms
    words: SafeString
    covers: bool
    approves: bool
    others: int


class AllowSimilar(ReasonedForm):
    presets = ("Routine and low risk", "Checked this batch", "Agreed with the requester")

    grant: Grant | None = None
    review: Review | None = None

    way = forms.ChoiceField(choices=_WAYS, initial="pick")
    max_uses = forms.IntegerField(label="How many calls", min_value=1, max_value=1_000_000, initial=10)
    lasts = Duration(label="For how long", required=True, initial="1h", help_text="Such as 8h or 7d.")

    def __init__(self, data: Any, caller: Caller, state: State, approval: Approval) -> None:
        super().__init__(data and data.copy())
        self.caller, self.state, self.approval, self.args = caller, state, approval, approval.args or {}
        call = situations.of(state, state.step_of(approval), self.args, timezone.now())
        self.person, self.project = call.person, call.place.project
        if self.person:
            self.fields["anyone"] = forms.BooleanField(
                required=False, label=say("For anyone, and not only {}", self.person)
            )
        if self.project:
            label = say("In any project, and not only {}", code(self.project))
            self.fields["anywhere"] = forms.BooleanField(required=False, label=label)
        self.names = list(islice(self.args, _MOST_INPUTS))
        self.picking = not data or data.get("way") != "cel"
        # What is out of sight is not read, so that it cannot be in error.
        self.fields["when"] = Parsed(
            str if self.picking else conditions.checked,
            rows=6,
            label="Condition",
            required=not self.picking,
            help_text="Keep the line with args.all: without it, a call may bring arguments that this one has not.",
        )
        self.fields["when"].widget.attrs["maxlength"] = _LONGEST_CONDITION
        self.use_required_attribute = False
        for index, name in enumerate(self.names):
            self._add_argument(index, self.args[name])
        suggested = similar_calls.condition(self.args, {})
        self.initial = {"when": suggested if len(suggested) <= _LONGEST_CONDITION else ""}

    @staticmethod
    def why_not(state: State, caller: Caller, approval: Approval) -> str | None:
        if approval.question:
            return "A standing grant cannot answer a question."
        if state.step_of(approval).proposal.ask:
            return "The agent asked for a person to see this call, and a standing grant never stands in for that."
        if approval.confirmer:
            return "The person whom this call is for must confirm it, and a standing grant never stands in for that."
        if any(rule.step_up for rule in approval.rules):
            return "Each vote on this call needs a passkey or a code, and a standing grant never stands in for that."
        if any(rule.error for rule in approval.rules):
            return "A rule could not be evaluated for this call, and a standing grant never covers such a call."
        if masking.holds_credential(approval.args):
            return "This call holds a credential, which a standing grant's condition would copy and show."
        if not conditions.can_read(approval.args):
            return "This call has a NUL character, which no condition can read."
        if any(map(authority.may_have_run, approval.rules)):
            return "This call may have run before, and a standing grant never covers such a call."
        run, step = state.run(approval.run), state.step_of(approval)
        if authority.assess(state, run, step, approval.args, timezone.now()).denial:
            return "Today's policy denies this call, and a standing grant never overrides that."
        return access.why_not_decide(state, caller, approval)

    def _add_argument(self, index: int, value: Any) -> None:
        capped = similar_calls.can_be_capped(value)
        choices = [(how, label) for how, label in _BOUNDS.items() if capped or how != "most"]
        self.fields[f"how{index}"] = forms.ChoiceField(choices=choices, initial="same")
        if capped:
            self.fields[f"limit{index}"] = limit = Parsed(str, initial=f"{Decimal(repr(value)):f}")
            limit.widget.attrs.update({"aria-label": "At most", "inputmode": "decimal"})

    @property
    def arguments(self) -> list[tuple[str, Any, forms.BoundField, forms.BoundField | None]]:
        return [
            (name, self.args[name], self[f"how{at}"], self[f"limit{at}"] if f"limit{at}" in self.fields else None)
            for at, name in enumerate(self.names)
        ]

    def clean_lasts(self) -> int:
        seconds: int = self.cleaned_data["lasts"]
        if seconds > LONGEST.total_seconds():
            raise forms.ValidationError(f"A grant lasts for at most {LONGEST.days} days.")
        return seconds

    def clean(self) -> None:
        self.bounds = {name: self._bound(index, name) for index, name in enumerate(self.names) if self.picking}

    def _bound(self, index: int, name: str) -> Bound:
        how = self.cleaned_data.get(f"how{index}", "any")
        if how == "same" and not similar_calls.can_be_matched(self.args[name]):
            self.add_error(f"how{index}", "This holds a number that is too large to compare exactly.")
        if how == "most":
            try:
                limit = numbers.threshold(self.cleaned_data.get(f"limit{index}") or "")
                if limit < similar_calls.EXACT_BELOW:
                    return Bound(how, limit)
                self.add_error(f"limit{index}", "This is too large to compare exactly.")
            except ValueError as error:
                self.add_error(f"limit{index}", str(error))
        return Bound(how)

    def _condition(self) -> str:
        when: str = similar_calls.condition(self.args, self.bounds) if self.picking else self.cleaned_data["when"]
        if len(when) > _LONGEST_CONDITION:
            raise Invalid("", "The condition is too long. Allow any value for the longest arguments, or decide each.")
        if self.picking:
            if not all(map(similar_calls.can_be_matched, islice(self.args.values(), _MOST_INPUTS, None))):
                raise Invalid("", "An argument holds a number that is too large to compare exactly.")
            self.data["when"] = when  # type: ignore[index]
        return when

    def _terms(self, when: str, ends: int) -> GrantTerms:
        """Its key stands for all that the review showed, so a form that is sent twice makes one grant."""
        data = self.cleaned_data
        acts_for, project = None if data.get("anyone") else self.person, None if data.get("anywhere") else self.project
        shown = digest([self.approval.token, when, data["max_uses"], data["lasts"], acts_for, project])
        return GrantTerms(
            key=f"{ends}-{shown[:32]}",
            agent=self.state.run(self.approval.run).agent,
            tool=glob.escape(self.approval.tool or ""),
            when=when,
            max_uses=data["max_uses"],
            expires_at=datetime.fromtimestamp(ends, UTC),
            reason=self.why,
            acts_for=acts_for,
            project=project,
        )

    def act(self) -> None:
        when, now = self._condition(), int(timezone.now().timestamp())
        if seen := re.fullmatch(r"([0-9]{1,10})-\w+", self.data.get("reviewed", "")):
            terms = self._terms(when, int(seen[1]))
            if terms.key == seen[0] and int(seen[1]) > now:
                self.grant = grants.create(self.caller, terms, self.approval.token)[0]
                return
        self.review = self._review(self._terms(when, now + self.cleaned_data["lasts"]))

    def _review(self, terms: GrantTerms) -> Review:
        state, approval = self.state, self.approval
        step, approved = (state.step_of(approval), trials.try_grant(self.caller, terms, approval.token))
        return Review(
            terms=terms,
            words=similar_calls.in_words(self.args, self.bounds) if self.picking else say("the condition below holds"),
            covers=covers(state, terms, approval.token, step, self.args, timezone.now()),
            approves=approval.token in approved,
            others=len(set(approved) - {approval.token}),
        )
