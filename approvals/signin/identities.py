"""What the identity provider says of someone, and which person that is. docs/operators/sign-in.md states the rule."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from django.conf import settings
from msgspec.structs import replace

from approvals import models
from approvals.commands import accounts, configuration, locks
from approvals.configfile import names
from approvals.domain import events
from approvals.domain.records import PersonSettings, Role
from approvals.domain.refusals import Forbidden
from approvals.domain.team.configuration import Configuration
from approvals.signin import links, resets
from approvals.signin.models import Identity

_ROLES: tuple[Role, ...] = ("administrator", "approver", "auditor")


@dataclass(frozen=True, kw_only=True)
class Claims:
    """A name or an address that the portal could not hold is left empty, never tidied into someone else's."""

    issuer: str
    subject: str
    username: str
    email: str
    email_verified: bool | None  # None if the provider does not say
    groups: tuple[str, ...]
    roles: dict[str, bool]  # only those that the provider decides
    groups_left_out: bool = False  # Entra ID sends none for someone who has too many

    @classmethod
    def read(cls, said: dict[str, Any]) -> "Claims":
        oidc = settings.AGENTPAUSE_OIDC
        assert oidc
        listed = said.get(oidc.groups_claim)
        groups = {group for group in (listed if isinstance(listed, list) else [listed]) if isinstance(group, str)}
        verified = said.get("email_verified")
        elsewhere = said.get("_claim_names")
        are_elsewhere = isinstance(elsewhere, dict) and oidc.groups_claim in elsewhere
        are_only_hinted = oidc.groups_claim == "groups" and said.get("hasgroups") in (True, "true")
        return cls(
            groups_left_out=listed is None and (are_elsewhere or are_only_hinted),
            issuer=oidc.issuer,
            subject=said["sub"],
            username=_valid(names.username, said.get(oidc.username_claim)),
            email=_valid(names.email, said.get("email")),
            email_verified=None if verified is None else verified is True or verified == "true",
            groups=tuple(sorted(group for group in groups if _valid(names.group, group))),
            roles={role: bool(groups & giving) for role, giving in oidc.role_groups.items()},
        )

    def applied_to(self, before: PersonSettings) -> PersonSettings:
        email = self.email if self.email and self.email_verified is not False else before.email
        roles = tuple(role for role in _ROLES if self.roles.get(role, role in before.roles))
        return replace(before, email=email, roles=roles, groups=self.groups)


def _valid(check: Callable[[str], str], value: Any) -> str:
    try:
        return check(value) if isinstance(value, str) else ""
    except ValueError:
        return ""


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
        notice = resets.hold_if_readdressed(person) if person and how == "verified_email" else None
        username, before = (person.username, person.record.settings) if person else (claims.username, PersonSettings())
        if (after := claims.applied_to(before)) != before:
            synced = Configuration(people={username: after}, from_provider=True)
            configuration.apply(resets.PROVIDER, synced, "As the identity provider said at sign-in")
        person = accounts.person_named(username)
        if how:
            _link(person, claims, how)
    if notice:
        notice.send()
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
    accounts.record(resets.PROVIDER, person.username, events.SsoLinked(claims.issuer, claims.subject, how))
