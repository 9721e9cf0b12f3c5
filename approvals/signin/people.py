"""What administrators see and do about how people sign in."""

from dataclasses import dataclass
from datetime import datetime

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.db.models import Exists, OuterRef
from django.http import HttpRequest

from approvals import access, models
from approvals.access import Caller
from approvals.commands import accounts, people, sessions
from approvals.domain import events
from approvals.domain.refusals import Conflict, Forbidden, Invalid
from approvals.models.store import stored_state
from approvals.signin import authenticators, links, mail, resets
from approvals.signin.models import Identity, Link


@dataclass(frozen=True)
class Invitation:
    link: str
    emailed: bool
    expires_at: datetime


@dataclass(frozen=True)
class Methods:
    password: bool
    sso: bool
    totp: bool
    passkey: bool
    invited_until: datetime | None

    @property
    def can_be_invited(self) -> bool:
        return not (self.password or self.sso or self.totp or self.passkey)


def needs_setup() -> bool:
    """The setup link makes a password, so with passwords off the first administrator comes from the provider."""
    return settings.AGENTPAUSE_PASSWORDS and not stored_state().administrators()


def methods(caller: Caller) -> dict[str, Methods]:
    """Everyone's, by username."""
    access.require_reader(stored_state(), caller)
    return _methods()


def invite(
    caller: Caller, username: str, reason: str, *, request: HttpRequest | None = None, start_over: bool = False
) -> Invitation:
    """Replaces any earlier invitation. Without AGENTPAUSE_PUBLIC_URL, the link leads to where `request` arrived."""
    _authorise(caller, reason)
    if start_over and caller.kind != "system":
        raise Forbidden("Only an operator at the command line may remove what someone signs in with.")
    with accounts.changing(username) as person:
        _authorise(caller, reason)
        if not person.is_active:
            raise Conflict("inactive", f"{username} is deactivated.")
        # Whoever holds the link becomes this person, so it must never open an account that is in use.
        if in_use := not _methods(username)[username].can_be_invited:
            if not start_over:
                raise Conflict("has_credentials", f"{username} already has a way to sign in, so cannot be invited.")
            accounts.remove_password(person)
            Identity.objects.filter(person=person).delete()
            Authenticator.objects.filter(user=person).delete()
            accounts.record(caller, username, events.CredentialsCleared(reason))
        is_reset = in_use or person.last_login is not None or resets.address_changes(person)
        notice = resets.hold(caller, person, "start_over" if in_use else "invitation", reason) if is_reset else None
        links.withdraw(person)
        link, expires_at = links.issue(person, "invitation", request)
        accounts.record(caller, username, events.PersonInvited(expires_at, reason))
    if start_over:
        people.revoke_all(caller, username, reason)
    if notice:
        notice.send()
    emailed = mail.send(person, "invitation", by=caller.name, link=link, expires_at=expires_at, cleared=in_use)
    return Invitation(link, emailed, expires_at)


def reset_second_factor(caller: Caller, username: str, reason: str) -> None:
    """Removes their authenticator app, recovery codes and passkeys, ends their sessions, and tells them."""
    _authorise(caller, reason)
    if caller == Caller.person(username):
        raise Forbidden(
            "Remove your own second factor from the account menu. If you cannot, ask another administrator."
        )
    with accounts.changing(username) as person:
        _authorise(caller, reason)
        if not sessions.factors_of(username):
            raise Conflict("no_second_factor", f"{username} has no authenticator app or passkey.")
        authenticators.remove_all(caller, person, reason)
        notice = resets.hold(caller, person, "second_factor", reason)
    notice.send()


def _authorise(caller: Caller, reason: str) -> None:
    """Asked before the person is looked up, so that others learn nothing of who exists, and again under the lock."""
    access.require_administrator(stored_state(), caller)
    if not reason.strip():
        raise Invalid("reason", "Give a reason. It goes in the journal.")


def _methods(only: str | None = None) -> dict[str, Methods]:
    asked = models.Person.objects.filter(username=only) if only else models.Person.objects.all()
    invitations = Link.objects.filter(purpose="invitation", person__in=asked).select_related("person")
    invited = {link.person_id: link.expires_at for link in invitations if links.works(link)}
    rows = asked.only("password").annotate(
        sso=Exists(Identity.objects.filter(person=OuterRef("pk"))),
        totp=Exists(Authenticator.objects.filter(user=OuterRef("pk"), type=Authenticator.Type.TOTP)),
        passkey=Exists(Authenticator.objects.filter(user=OuterRef("pk"), type=Authenticator.Type.WEBAUTHN)),
    )
    return {
        row.pk: Methods(accounts.has_password(row), row.sso, row.totp, row.passkey, invited.get(row.pk)) for row in rows
    }
