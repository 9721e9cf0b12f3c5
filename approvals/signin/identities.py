"""Which person an identity at the provider is. docs/sign-in.md states the rule."""

from typing import Literal

from approvals import models
from approvals.access import Caller
from approvals.actions import accounts, configuration, locks
from approvals.contract import events
from approvals.contract.configuration import Configuration
from approvals.contract.refusals import Forbidden
from approvals.contract.state import PersonSettings
from approvals.signin import links
from approvals.signin.claims import Claims
from approvals.signin.models import Identity
from audit.format import Actor

_PROVIDER = Caller(Actor("system", "identity provider"))
_How = Literal["created", "verified_email", "invitation"]


class NotAdmitted(Forbidden):
    """`username` is the existing person whose account was asked for, if there is one."""

    def __init__(self, detail: str, username: str | None = None) -> None:
        super().__init__(detail)
        self.username = username


def admit(claims: Claims, invitation: str | None = None) -> models.Person:
    """Finds or creates the person, and brings them up to date. `invitation` is the hash of its secret."""
    if claims.groups_left_out:
        raise NotAdmitted(
            "The identity provider left out your groups, because you are in too many. Nothing was changed. Ask an"
            " administrator to have it send only the groups that are assigned to this application."
        )
    with locks.writing(exclusive=True):
        person, how = _recognise(claims, invitation)
        if person and not person.is_active:
            raise NotAdmitted("Your account on this portal is deactivated.", person.username)
        username, before = (person.username, person.record.settings) if person else (claims.username, PersonSettings())
        if (after := claims.applied_to(before)) != before:
            synced = Configuration(people={username: after}, from_provider=True)
            configuration.apply(_PROVIDER, synced, "As the identity provider said at sign-in")
        person = accounts.person_named(username)
        if how:
            _link(person, claims, how)
    return person


def _recognise(claims: Claims, invitation: str | None) -> tuple[models.Person | None, _How | None]:
    known = Identity.objects.filter(issuer=claims.issuer, subject=claims.subject).first()
    if invitation:
        link = links.find(invitation)
        if link is None or link.purpose != "invitation":
            raise NotAdmitted("The invitation no longer works. Ask an administrator for a new one.")
        if known:
            raise NotAdmitted(f"You are {known.person_id} here already, and the invitation is for someone else.")
        return link.person, "invitation"
    if known:
        return known.person, None
    if person := _by_email(claims):
        return person, "verified_email"
    if not any(claims.roles.values()):
        raise NotAdmitted("None of your groups gives you a role on this portal. Ask an administrator for access.")
    if not claims.username:
        raise NotAdmitted("The identity provider sent no username that this portal can use. Tell an administrator.")
    if namesake := models.Person.in_any_case("username", claims.username).first():
        raise _not_shown_to_be(namesake)
    return None, "created"


def _by_email(claims: Claims) -> models.Person | None:
    """An address that someone has never makes a second person, who would be a second vote."""
    holders = list(models.Person.in_any_case("email", claims.email).order_by("username"))
    if not holders:
        return None
    meant = [person for person in holders if person.username.lower() == claims.username.lower()] or holders
    taken = Identity.objects.filter(person=meant[0], issuer=claims.issuer).exists()
    if not claims.email_verified or len(meant) > 1 or taken:
        raise _not_shown_to_be(meant[0])
    return meant[0]


def _not_shown_to_be(person: models.Person) -> NotAdmitted:
    detail = (
        "Someone on this portal already has your username or email address, and the identity provider has not shown"
        " that you are that person. Ask an administrator for an invitation."
    )
    return NotAdmitted(detail, person.username)


def _link(person: models.Person, claims: Claims, how: _How) -> None:
    Identity.objects.update_or_create(person=person, defaults={"issuer": claims.issuer, "subject": claims.subject})
    accounts.remove_password(person)
    links.withdraw(person)
    accounts.record(_PROVIDER, person.username, events.SsoLinked(claims.issuer, claims.subject, how))
