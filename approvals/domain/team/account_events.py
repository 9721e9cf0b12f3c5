"""Signing in, and what people sign in with. These are there for auditors, and never hold a secret."""

from datetime import datetime
from typing import Literal

from approvals.domain.base import Event
from approvals.domain.team.records import Cause

SignInMethod = Literal["password", "sso", "link", "passkey"]
SecondFactor = Literal["totp", "recovery_code", "passkey"]


class PersonSignedIn(Event, frozen=True):
    TYPE = "person.signed_in"
    method: SignInMethod
    second_factor: SecondFactor | None
    ip_address: str


class PersonSignInFailed(Event, frozen=True):
    TYPE = "person.sign_in_failed"
    factor: Literal["password", "sso", "second_factor"]
    ip_address: str


class PersonSignedOut(Event, frozen=True):
    TYPE = "person.signed_out"
    ip_address: str


class PersonInvited(Event, frozen=True):
    TYPE = "person.invited"
    expires_at: datetime
    reason: str


class PasswordResetRequested(Event, frozen=True):
    TYPE = "person.password_reset_requested"
    ip_address: str


class PasswordSet(Event, frozen=True):
    TYPE = "person.password_set"
    how: Literal["invitation", "reset", "changed", "assigned"]


class TotpAdded(Event, frozen=True):
    TYPE = "person.totp_added"


class TotpRemoved(Event, frozen=True):
    TYPE = "person.totp_removed"
    reason: str


class PasskeyAdded(Event, frozen=True):
    TYPE = "person.passkey_added"
    name: str


class PasskeyRenamed(Event, frozen=True):
    TYPE = "person.passkey_renamed"
    before: str
    after: str


class PasskeyRemoved(Event, frozen=True):
    TYPE = "person.passkey_removed"
    name: str
    reason: str


class RecoveryCodesReplaced(Event, frozen=True):
    TYPE = "person.recovery_codes_replaced"


class SsoLinked(Event, frozen=True):
    """Any password that the person had goes with this."""

    TYPE = "person.sso_linked"
    issuer: str
    subject: str
    how: Literal["created", "verified_email", "invitation"]


class CredentialsCleared(Event, frozen=True):
    TYPE = "person.credentials_cleared"
    reason: str


class VotesHeld(Event, frozen=True):
    """Their votes under step-up rules wait, and after a reset those under quorum rules too. `by` names who reset it."""

    TYPE = "person.votes_held"
    cause: Cause
    by: tuple[str, ...]
    until: datetime


class VotesReleased(Event, frozen=True):
    """A second administrator has confirmed that the account is in its holder's hands."""

    TYPE = "person.votes_released"
    reason: str


class CredentialsRevealed(Event, frozen=True):
    """A person had a page of this run shown with its credentials unmasked."""

    TYPE = "person.revealed_credentials"
    run: str
    page: str
