"""The passkey or authenticator code that goes with a vote under a step-up rule. Its inputs are in parts/proof.html."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from allauth.core import context
from django.utils import timezone

from approvals.access import Caller
from approvals.commands import sessions
from approvals.domain.approvals import proofs
from approvals.domain.records import Approval
from approvals.domain.refusals import Conflict, Invalid
from approvals.models.store import stored_state
from approvals.signin import authenticators, passkeys


class Asked(NamedTuple):
    """What a vote needs, and what its voter has to give."""

    demand: proofs.Demand
    purpose: str
    has_app: bool = False
    has_passkey: bool = False
    unavailable: str | None = None  # why their passkey cannot be used at this address


def asked(caller: Caller, approval: Approval, steered: dict[str, Any] | None = None) -> Asked:
    purpose, is_open = passkeys.VOTE + approval.token, approval.status == "pending" and not approval.question
    demand = (
        proofs.demand(stored_state(), approval, caller.name, timezone.now(), steered) if is_open else proofs.Demand()
    )
    if not demand.step_up:
        return Asked(demand, purpose)
    has_app, has_passkey = sessions.totp_of(caller.name) is not None, passkeys.held_by(caller.name).exists()
    return Asked(demand, purpose, has_app, has_passkey, passkeys.why_unavailable(context.request))


def proven(caller: Caller, asked: Asked, sent: Mapping[str, Any]) -> Caller:
    """The caller, with the proof that they sent. The rules refuse a vote that lacks one, so this only checks it."""
    if not asked.demand.step_up or asked.demand.why_waits:
        return caller
    if answer := sent.get("passkey"):
        passkeys.check(context.request, asked.purpose, caller.name, answer)
        return replace(caller, proof="passkey")
    if not (code := "".join(sent.get("code", "").split())):
        raise Conflict("step_up_required", "This vote needs your passkey or a code from your authenticator app.")
    if not (code.isascii() and code.isdigit() and len(code) == 6):
        raise Invalid("code", "Enter the six digits from your authenticator app. A recovery code will not do here.")
    authenticators.check(context.request, caller.name, code, app_only=True)
    return replace(caller, proof="totp")
