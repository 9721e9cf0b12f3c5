"""Passkeys, kept in allauth's table and format.

fido2 is called directly. allauth's ceremonies are not public, and cannot tie a challenge to what it is for.
"""

import hashlib
import ipaddress
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from struct import error as StructError
from typing import Any
from urllib.parse import urlsplit

from allauth.mfa.models import Authenticator
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from fido2 import webauthn
from fido2.rpid import verify_rp_id
from fido2.server import Fido2Server, reject_cross_origin
from fido2.utils import websafe_encode

from approvals.access import Caller
from approvals.browsers import address_of, portal_address
from approvals.commands import accounts, sessions
from approvals.domain import events
from approvals.domain.refusals import Conflict, NotFound
from approvals.signin import resets

# What a challenge is for. That of a vote is VOTE and the approval's token.
ADD, SIGN_IN, SECOND_FACTOR, VOTE = "add", "sign_in", "second_factor", "vote:"
MOST = 20
_CHALLENGE, _SECONDS = "passkey_challenge", 300
_VERIFIED = webauthn.UserVerificationRequirement.REQUIRED


def held_by(username: str) -> QuerySet[Any]:
    rows: QuerySet[Any] = Authenticator.objects.filter(user=username, type=Authenticator.Type.WEBAUTHN).order_by("id")
    return rows


def why_unavailable(request: HttpRequest) -> str | None:
    host, origin = _site(request)
    with suppress(ValueError):
        ipaddress.ip_address(host)
        return "Browsers refuse passkeys on an IP address. The portal needs a host name: localhost will do."
    return None if verify_rp_id(host, origin) else "Browsers refuse passkeys without HTTPS, except on localhost."


def challenge(request: HttpRequest, purpose: str, username: str | None) -> dict[str, Any]:
    """What the browser passes to the authenticator. It takes the place of the session's earlier challenge."""
    server, known = _server(request), [_public_key(row) for row in held_by(username)] if username else []
    options: Any
    if username and purpose == ADD:
        # An id is at most 64 bytes. With the same one, a device replaces its passkey for this person.
        handle = hashlib.sha256(username.encode()).digest()
        options, state = server.register_begin(
            webauthn.PublicKeyCredentialUserEntity(id=handle, name=username, display_name=username),
            credentials=known,
            resident_key_requirement=webauthn.ResidentKeyRequirement.PREFERRED,
            user_verification=_VERIFIED,
        )
    else:
        options, state = server.authenticate_begin(known, user_verification=_VERIFIED)
    request.session[_CHALLENGE] = {"purpose": purpose, "state": state, "at": timezone.now().timestamp()}
    return dict(options)


def check(request: HttpRequest, purpose: str, username: str | None, answer: str) -> Any:
    """Uses the challenge up, and returns the passkey's row. With no `username`, it may be anyone's."""
    state = _take_challenge(request, purpose)
    with _refusing():
        response = webauthn.AuthenticationResponse.from_dict(json.loads(answer))
        named = _with_id(response.raw_id)
    row = named.first()
    if row is None or username not in (None, row.user_id):
        raise Conflict("wrong_passkey", "That passkey is not one of this account's. It may have been removed.")
    try:
        with _refusing():
            _server(request).authenticate_complete(state, [_public_key(row)], response)
    except Conflict:
        if username:  # or anyone could fill the log
            accounts.record(accounts.SIGN_IN, username, events.PersonSignInFailed("second_factor", address_of(request)))
        raise
    Authenticator.objects.filter(id=row.id).update(last_used_at=timezone.now())
    return row


def add(request: HttpRequest, name: str, answer: str) -> None:
    state = _take_challenge(request, ADD)
    with _refusing():
        response = webauthn.RegistrationResponse.from_dict(json.loads(answer))
        made = _server(request).register_complete(state, response).credential_data
    assert made
    key_id = websafe_encode(made.credential_id)
    parts = {"clientDataJSON": response.response.client_data, "attestationObject": response.response.attestation_object}
    credential = {"id": key_id, "rawId": key_id, "response": {part: websafe_encode(parts[part]) for part in parts}}
    with accounts.changing(request.user.get_username()) as person:
        sessions.require_standing(request.session, person.username)
        if _with_id(made.credential_id).exists():
            raise Conflict("enrolled", "That passkey has been added already.")
        if held_by(person.username).count() >= MOST:
            raise Conflict("enrolled", f"You can have {MOST} passkeys. Remove one first.")
        data = {"name": name, "credential": credential}
        row = Authenticator.objects.create(user=person, type=Authenticator.Type.WEBAUTHN, data=data)
        accounts.record(Caller.person(person.username), person.username, events.PasskeyAdded(name))
        notice = resets.hold_unless_vouched(request.session, person)
        sessions.end_others(request.session, person.username)
    sessions.follow_factor(request.session, row.id)
    request.session.cycle_key()
    if notice:
        notice.send()


def rename(username: str, row_id: int, name: str) -> None:
    with accounts.changing(username):
        row = _own(username, row_id)
        if (before := row.data["name"]) != name:
            row.data["name"] = name
            row.save(update_fields=["data"])
            accounts.record(Caller.person(username), username, events.PasskeyRenamed(before, name))


def remove(request: HttpRequest, row_id: int) -> None:
    username = request.user.get_username()
    with accounts.changing(username):
        sessions.require_standing(request.session, username)
        row = _own(username, row_id)
        row.delete()
        removed = events.PasskeyRemoved(row.data["name"], "Removed by its holder")
        accounts.record(Caller.person(username), username, removed)
        sessions.outlive_factor(request.session, username)


def _own(username: str, row_id: int) -> Any:
    if (row := held_by(username).filter(id=row_id).first()) is None:
        raise NotFound("passkey")
    return row


def _with_id(credential_id: bytes) -> QuerySet[Any]:
    every: QuerySet[Any] = Authenticator.objects.filter(type=Authenticator.Type.WEBAUTHN)
    return every.filter(data__credential__id=websafe_encode(credential_id))


def _public_key(row: Any) -> Any:
    return row.wrap().authenticator_data.credential_data


def _take_challenge(request: HttpRequest, purpose: str) -> Any:
    asked = request.session.pop(_CHALLENGE, None)
    if not asked or asked["purpose"] != purpose or timezone.now().timestamp() - asked["at"] > _SECONDS:
        raise Conflict("wrong_passkey", "The passkey's answer came too late, or was for something else. Try again.")
    return asked["state"]


@contextmanager
def _refusing() -> Iterator[None]:
    """fido2 raises whatever a malformed answer happens to cause."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, NotImplementedError, StructError):
        raise Conflict("wrong_passkey", "The passkey's answer could not be verified.") from None


def _site(request: HttpRequest) -> tuple[str, str]:
    """The host name that passkeys belong to, and the origin as a browser writes it."""
    url = urlsplit(portal_address(request))
    usual_port = {"https": ":443", "http": ":80"}[url.scheme]
    return url.hostname or "", f"{url.scheme}://{url.netloc.lower().removesuffix(usual_port)}"


def _server(request: HttpRequest) -> Fido2Server:
    """fido2 would also take an answer that was given to a subdomain, or to another port."""
    host, origin = _site(request)
    party = webauthn.PublicKeyCredentialRpEntity(id=host, name="agentpause")
    return Fido2Server(party, verify_origin=lambda said: said == origin, verify_top_origin=reject_cross_origin)
