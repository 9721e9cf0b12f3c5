"""What the identity provider says of someone, in the portal's terms."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from msgspec.structs import replace

from approvals.configfile import names
from approvals.contract.state import PersonSettings, Role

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
