"""Every way in which a password comes to be set."""

from typing import Literal

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.http import HttpRequest

from approvals import access, models
from approvals.access import Caller
from approvals.browsers import address_of
from approvals.commands import accounts
from approvals.domain import events
from approvals.domain.refusals import Conflict
from approvals.models.store import stored_state
from approvals.signin import links, mail, resets
from approvals.signin.models import Identity, Link


def why_not(person: models.Person) -> str | None:
    """Why this person may not have a password, if they may not."""
    if not settings.AGENTPAUSE_PASSWORDS:
        return "Passwords are turned off on this portal."
    # A password would still let them in after the provider had shut them out.
    if Identity.objects.filter(person=person).exists():
        return f"{person.username} signs in through single sign-on, and so cannot have a password."
    return None


def require_allowed(person: models.Person) -> None:
    if reason := why_not(person):
        raise Conflict("no_passwords", reason)


def assign(operator: Caller, username: str, password: str) -> None:
    hashed = make_password(password)
    with accounts.changing(username) as person:
        access.require_administrator(stored_state(), operator)
        is_reset = accounts.has_password(person) or person.last_login is not None
        _set(operator, person, hashed, "assigned")
        notice = resets.hold(operator, person, "password") if is_reset else None
    if notice:
        notice.send()


def change(checked: models.Person, password: str) -> models.Person:
    """`checked` is the person as they were when they gave their current password."""
    hashed = make_password(password)
    with accounts.changing(checked.username) as person:
        if person.get_session_auth_hash() != checked.get_session_auth_hash():
            raise Conflict("stale", "Your password has just been changed from somewhere else.")
        _set(Caller.person(person.username), person, hashed, "changed")
    return person


def set_by_link(link: Link, password: str) -> models.Person:
    hashed = make_password(password)
    with accounts.changing(link.person_id) as person:
        if links.find(link.secret_sha256) is None:
            raise Conflict("link_used", "This link no longer works.")
        _set(Caller.person(person.username), person, hashed, "reset" if link.purpose == "reset" else "invitation")
        notice = resets.hold_if_readdressed(person) if link.purpose == "reset" else None
    if notice:
        notice.send()
    return person


def request_reset(request: HttpRequest, email: str) -> None:
    """Only for those who have a password: someone meant to use single sign-on must not help themselves to one."""
    for username in models.Person.in_any_case("email", email).filter(is_active=True).values_list("pk", flat=True):
        with accounts.changing(username) as person:
            # The address may have changed before the lock was ours.
            if person.email.lower() != email.lower() or not accounts.has_password(person) or why_not(person):
                continue
            link, _ = links.issue(person, "reset", request)
            accounts.record(accounts.SIGN_IN, username, events.PasswordResetRequested(address_of(request)))
        mail.send_later(person, "reset", link=link)


def _set(
    caller: Caller, person: models.Person, hashed: str, how: Literal["invitation", "reset", "changed", "assigned"]
) -> None:
    require_allowed(person)
    accounts.store_password(person, hashed)
    links.withdraw(person)
    accounts.record(caller, person.username, events.PasswordSet(how))
