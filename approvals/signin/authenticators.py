"""Authenticator apps and recovery codes. allauth stores them and checks the codes."""

import secrets
from base64 import b32encode

from allauth.core import ratelimit
from allauth.mfa.adapter import get_adapter
from allauth.mfa.models import Authenticator
from django.http import HttpRequest

from approvals import models
from approvals.access import Caller
from approvals.browsers import address_of
from approvals.commands import accounts, sessions
from approvals.domain import events
from approvals.domain.refusals import Conflict, Invalid
from approvals.signin import resets

WRONG_CODE = "That code is wrong, or has been used."
_OFFERED = "totp_secret"
_APP_AND_CODES = [Authenticator.Type.TOTP, Authenticator.Type.RECOVERY_CODES]


def check(request: HttpRequest, username: str, code: str, *, app_only: bool = False) -> tuple[events.SecondFactor, int]:
    """Uses the code up. Returns its kind, and the id of the app that it stands for."""
    with accounts.changing(username):  # one guess at a time, so that each is counted before the next
        if not ratelimit.consume(request, action="code_failed", key=username, dry_run=True):
            raise Conflict("too_many_attempts", "There have been too many wrong codes. Try again later.")
        kinds = [Authenticator.Type.TOTP] if app_only else _APP_AND_CODES
        held = {row.type: row for row in Authenticator.objects.filter(user=username, type__in=kinds)}
        for row in held.values():
            if row.wrap().validate_code(code):
                app = held[Authenticator.Type.TOTP]
                return "totp" if row is app else "recovery_code", app.id
        ratelimit.consume(request, action="code_failed", key=username)
    accounts.record(accounts.SIGN_IN, username, events.PersonSignInFailed("second_factor", address_of(request)))
    raise Invalid("code", WRONG_CODE)


def offered_secret(request: HttpRequest) -> str:
    """The secret for a new app, which stays the same until the app is added."""
    return str(request.session.setdefault(_OFFERED, b32encode(secrets.token_bytes(20)).decode()))


def add(request: HttpRequest, code: str) -> list[str]:
    """Adds the app that holds the offered secret, and returns the recovery codes."""
    secret = get_adapter().encrypt(offered_secret(request))
    with accounts.changing(request.user.get_username()) as person:
        if sessions.totp_of(person.username) is not None:
            raise Conflict("enrolled", "You have an authenticator app already.")
        sessions.require_standing(request.session, person.username)
        app = Authenticator.objects.create(user=person, type=Authenticator.Type.TOTP, data={"secret": secret})
        if not app.wrap().validate_code(code):
            raise Invalid("code", WRONG_CODE)
        codes = _new_recovery_codes(person.username)
        accounts.record(Caller.person(person.username), person.username, events.TotpAdded())
        notice = resets.hold_unless_vouched(request.session, person)
        sessions.end_others(request.session, person.username)
    del request.session[_OFFERED]
    sessions.follow_factor(request.session, app.id)
    request.session.cycle_key()
    if notice:
        notice.send()
    return codes


def _new_recovery_codes(username: str) -> list[str]:
    """Stores them as allauth documents for codes that were made outside it."""
    codes = [f"{secrets.randbelow(10**8):08}" for _ in range(10)]
    data = {"migrated_codes": [get_adapter().encrypt(code) for code in codes]}
    Authenticator.objects.update_or_create({"data": data}, user_id=username, type=Authenticator.Type.RECOVERY_CODES)
    return codes


def remove(request: HttpRequest, code: str) -> None:
    """Where an app is required, this is how a person moves to another: they reach nothing until they have."""
    username = request.user.get_username()
    check(request, username, code)
    with accounts.changing(username) as person:
        Authenticator.objects.filter(user=person, type__in=_APP_AND_CODES).delete()
        accounts.record(Caller.person(username), username, events.TotpRemoved("Removed by its holder, with a code"))
        sessions.outlive_factor(request.session, username)


def remove_all(caller: Caller, person: models.Person, reason: str) -> None:
    """Their app, recovery codes and passkeys."""
    for row in Authenticator.objects.filter(user=person).order_by("id"):
        if row.type == Authenticator.Type.TOTP:
            accounts.record(caller, person.username, events.TotpRemoved(reason))
        elif row.type == Authenticator.Type.WEBAUTHN:
            accounts.record(caller, person.username, events.PasskeyRemoved(row.data["name"], reason))
        row.delete()


def replace_recovery_codes(request: HttpRequest, code: str) -> list[str]:
    username = request.user.get_username()
    _, app = check(request, username, code)
    with accounts.changing(username):
        if sessions.totp_of(username) != app:
            raise Conflict("stale", "Your authenticator app has just been removed.")
        codes = _new_recovery_codes(username)
        accounts.record(Caller.person(username), username, events.RecoveryCodesReplaced())
    return codes


def recovery_codes_left(username: str) -> int:
    rows = Authenticator.objects.filter(user=username, type=Authenticator.Type.RECOVERY_CODES)
    return sum(len(row.wrap().get_unused_codes()) for row in rows)
