from decimal import Decimal
from typing import Any, ClassVar

import msgspec
from django import forms

from approvals.access import Caller
from approvals.actions import decisions
from approvals.admin.forms.base import Prose, ReasonedForm
from approvals.contract.state import Approval, Decision, Escalation


class DecisionForm(ReasonedForm):
    verb: ClassVar[str]
    outcome: Approval

    totals = forms.JSONField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, caller: Caller, approval: Approval) -> None:
        super().__init__(data)
        self.caller, self.approval = caller, approval

    def clean_totals(self) -> dict[str, Decimal]:
        """The figures that the page showed."""
        try:
            seen = msgspec.convert(self.cleaned_data["totals"] or {}, dict[str, Decimal])
        except msgspec.ValidationError:
            seen = None
        if seen is None or not all(total.is_finite() for total in seen.values()):
            raise forms.ValidationError("These are not totals.")
        return seen

    def decision(self) -> Decision:
        raise NotImplementedError

    def act(self) -> None:
        self.outcome = decisions.decide(self.caller, self.approval.token, self.decision())

    @property
    def instructed(self) -> str | None:
        return self.cleaned_data.get("instruction") or None


class Approve(DecisionForm):
    verb = "approve"
    presets = ("Checked and correct", "Within policy", "Confirmed with the requester")

    def decision(self) -> Decision:
        return Decision(decision="approve", reason=self.why, totals=self.cleaned_data["totals"])


class Deny(DecisionForm):
    verb = "deny"
    presets = ("Not justified", "Against policy", "Wrong details", "Already handled")

    instruction = Prose(label="Instruction for the agent (optional)")

    def decision(self) -> Decision:
        return Decision(decision="deny", reason=self.why, instruction=self.instructed)


class Acknowledge(ReasonedForm):
    presets = ("I am looking into it", "Dealt with outside the portal", "No action needed")

    def __init__(self, data: Any, caller: Caller, escalation: Escalation) -> None:
        super().__init__(data)
        self.caller, self.escalation = caller, escalation

    def act(self) -> None:
        decisions.acknowledge(self.caller, self.escalation.id, self.why)
