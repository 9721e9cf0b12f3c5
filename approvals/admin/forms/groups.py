"""Approving or denying like requests together. Each gets a decision of its own."""

import dataclasses
from decimal import Decimal
from typing import Any

from django import forms
from django.utils import timezone

from approvals import access, masking
from approvals.access import Caller
from approvals.admin.forms.base import ReasonedForm
from approvals.admin.forms.decisions import Approve, Deny
from approvals.commands.decisions import Decide
from approvals.domain.approvals import decisions, figures
from approvals.domain.records import Approval
from approvals.domain.refusals import Conflict, Invalid, Refusal
from approvals.domain.state import State
from approvals.models.store import stored_state
from approvals.selectors.abridged import LEFT_OUT
from audit import jsontext

MOST_TOGETHER = 100
_LONGEST_ARGUMENTS = 2000


def why_alone(state: State, approval: Approval) -> str | None:
    """Why it cannot be approved from a table."""
    if approval.question:
        return "It is a question."
    if len(jsontext.dumps(approval.args)) > _LONGEST_ARGUMENTS or approval.args is LEFT_OUT:
        return "Its arguments are too long to show here."
    with masking.for_run(state, approval.run):
        if masking.holds_credential(approval.args):
            return "One of its arguments is masked."
    return decisions.why_alone(approval)


class DecideTogether(ReasonedForm):
    """Only the requests that were ticked are decided, so one that arrived since the page was drawn is not."""

    presets = (*Approve.presets[:2], *Deny.presets[:2])

    decision = forms.ChoiceField(choices=[("approve", "approve"), ("deny", "deny")], widget=forms.HiddenInput)
    totals = forms.JSONField(required=False, widget=forms.HiddenInput)  # by token: the figures that the page showed

    def __init__(self, data: Any, caller: Caller) -> None:
        super().__init__(data)
        self.caller = dataclasses.replace(caller, via="group")
        self.ticked: list[str] = list(dict.fromkeys(data.getlist("request"))) if data else []
        self.decided: list[Approval] = []
        self.refused: list[str] = []

    def act(self) -> None:
        if not 0 < len(self.ticked) <= MOST_TOGETHER:
            raise Invalid("request", f"Tick from 1 to {MOST_TOGETHER} requests.")
        state, verb = stored_state(), self.cleaned_data["decision"]
        approvals = [access.approval_for(state, self.caller, token.replace("\x00", "")) for token in self.ticked]
        totals = self._totals_as_seen(state, approvals) if verb == "approve" else {}
        for approval in approvals:
            try:
                data = {"decision": verb, "reason": self.why, "totals": totals.get(approval.token, {})}
                self.decided.append(Decide.execute(self.caller, approval.token, data).record)
            except Refusal as refusal:
                self.refused.append(refusal.problem if isinstance(refusal, Invalid) else refusal.detail)

    def _totals_as_seen(self, state: State, approvals: list[Approval]) -> dict[str, dict[str, Decimal]]:
        """Refuses them all if any may not be approved here."""
        if why := next(filter(None, (why_alone(state, approval) for approval in approvals)), None):
            raise Invalid("request", f"Nothing was approved, because a ticked request must be opened. {why}")
        shown = self.cleaned_data["totals"]
        totals = figures.together(state, [a for a in approvals if a.status == "pending"], timezone.now())
        for token, rule in ((token, rule) for token, its in totals.items() for rule in its):
            try:
                has_grown = totals[token][rule] > Decimal(shown[token][rule])
            except (LookupError, TypeError, ValueError, ArithmeticError):
                has_grown = True
            if has_grown:
                raise Conflict("stale", "Nothing was approved: a total has grown since you looked. Check it again.")
        return totals
