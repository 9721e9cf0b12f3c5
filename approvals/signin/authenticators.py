"""Authenticator apps and recovery codes. allauth stores them and checks the codes."""

from allauth.mfa.models import Authenticator
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP
from django.http import HttpRequest

from approvals.access import Caller
from approvals.commands import accounts, sessions
from approvals.domain import events
from approvals.domain.refusals import Conflict, Invalid
from approvals.signin import limits

WRONG_CODE = "That code is wrong, or has been used."


def check(request: HttpRequest, username: str, code: str) -> tuple[events.SecondFactor, int]:
    """Uses the code up. Returns its kind, and the id of the app that it stands for."""
    attempt = limits.spend(request, "code_failed", username)
    if attempt is None:
        raise Conflict("too_many_attempts", "There have been too many wrong codes. Try again later.")
    held = {row.type: row for row in Authenticator.objects.filter(user=username)}
    for row in held.values():
        if row.wrap().validate_code(code):
            attempt.rollback()
            return "totp" if row.type == Authenticator.Type.TOTP else "recovery_code", held[Authenticator.Type.TOTP].id
    accounts.record(accounts.SIGN_IN, username, events.PersonSignInFailed("second_factor", limits.address_of(request)))
    raise Invalid("code", WRONG_CODE)


def add(request: HttpRequest, secret: str, code: str) -> list[str]:
    """Returns the recovery codes."""
    with accounts.changing(request.user.get_username()) as person:
        if sessions.totp_of(person.username) is not None:
            raise Conflict("enrolled", "You have an authenticator app already.")
        app = TOTP.activate(person, secret)
        if not app.validate_code(code):
            raise Invalid("code", WRONG_CODE)
        codes: list[str] = RecoveryCodes.activate(person).get_unused_codes()
        accounts.record(Caller.person(person.username), person.username, events.TotpAdded())
        sessions.end_others(request.session, person.username)
    sessions.follow_totp(request.session, app.instance.id)
    request.session.cycle_key()
    return codes


def remove(request: HttpRequest, code: str) -> None:
    """Where an app is required, this is how a person moves to another: they reach nothing until they have."""
    username = request.user.get_username()
    check(request, username, code)
    with accounts.changing(username) as person:
        Authenticator.objects.filter(user=person).delete()
        accounts.record(Caller.person(username), username, events.TotpRemoved("Removed by its holder, with a code"))
    sessions.follow_totp(request.session, None)


def replace_recovery_codes(request: HttpRequest, code: str) -> list[str]:
    username = request.user.get_username()
    _, app = check(request, username, code)
    with accounts.changing(username) as person:
        if sessions.totp_of(username) != app:
            raise Conflict("stale", "Your authenticator app has just been removed.")
        Authenticator.objects.filter(user=person, type=Authenticator.Type.RECOVERY_CODES).delete()
        codes: list[str] = RecoveryCodes.activate(person).get_unused_codes()
        accounts.record(Caller.person(username), username, events.RecoveryCodesReplaced())
    return codes


def recovery_codes_left(username: str) -> int:
    rows = Authenticator.objects.filter(user=username, type=Authenticator.Type.RECOVERY_CODES)
    return sum(len(row.wrap().get_unused_codes()) for row in rows)
