"""The settings for signing in. docs/operators/sign-in.md lists their variables."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from agentpause.settings.variables import choice, number, switch, text

_ROLE_VARIABLES = {role: f"{role.upper()}_GROUPS" for role in ("administrator", "approver", "auditor")}
_OIDC_VARIABLES = {
    *("ISSUER", "CLIENT_ID", "CLIENT_SECRET", "NAME", "SCOPES", "USERNAME_CLAIM", "GROUPS_CLAIM", "AUTH_METHOD"),
    *_ROLE_VARIABLES.values(),
}


@dataclass(frozen=True, kw_only=True)
class _Oidc:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    auth_method: str
    name: str
    scopes: tuple[str, ...]
    username_claim: str
    groups_claim: str
    role_groups: dict[str, frozenset[str]]  # only the roles that the provider decides


def _oidc() -> _Oidc | None:
    prefix = "AGENTPAUSE_OIDC_"
    given = {
        name.removeprefix(prefix) for name, value in os.environ.items() if name.startswith(prefix) and value.strip()
    }
    if not given:
        return None
    if unknown := given - _OIDC_VARIABLES:
        raise ImproperlyConfigured(f"{prefix}{min(unknown)} is not a setting.")
    if missing := {"ISSUER", "CLIENT_ID", "CLIENT_SECRET"} - given:
        raise ImproperlyConfigured(f"Single sign-on needs {prefix}{min(missing)}.")
    issuer = urlsplit(text("OIDC_ISSUER"))
    on_loopback = issuer.scheme == "http" and issuer.hostname in ("localhost", "127.0.0.1", "::1")
    # TLS is what vouches for the ID token, which comes straight from the provider.
    if not (on_loopback or (issuer.scheme == "https" and issuer.hostname)) or "/.well-known/" in issuer.path:
        raise ImproperlyConfigured(f"{prefix}ISSUER must look like https://id.example.com, without /.well-known/.")
    scopes = text("OIDC_SCOPES", "profile email").replace(",", " ").split()
    return _Oidc(
        issuer=text("OIDC_ISSUER").rstrip("/"),
        client_id=text("OIDC_CLIENT_ID"),
        client_secret=text("OIDC_CLIENT_SECRET"),
        auth_method=choice("OIDC_AUTH_METHOD", "auto", "client_secret_basic", "client_secret_post"),
        name=text("OIDC_NAME", "single sign-on"),
        scopes=tuple(dict.fromkeys(("openid", *scopes))),
        username_claim=text("OIDC_USERNAME_CLAIM", "preferred_username"),
        groups_claim=text("OIDC_GROUPS_CLAIM", "groups"),
        role_groups={
            role: frozenset(filter(None, map(str.strip, text(f"OIDC_{name}").split(","))))
            for role, name in _ROLE_VARIABLES.items()
            if name in given
        },
    )


AGENTPAUSE_OIDC: _Oidc | None = _oidc()
AGENTPAUSE_PASSWORDS: bool = switch("PASSWORDS", "true") == "true"
if not (AGENTPAUSE_PASSWORDS or AGENTPAUSE_OIDC):
    raise ImproperlyConfigured("With AGENTPAUSE_PASSWORDS off and no AGENTPAUSE_OIDC_ISSUER, nobody could sign in.")
AGENTPAUSE_REQUIRE_TOTP: str = switch("REQUIRE_TOTP", "false", "passwords")
AGENTPAUSE_TRUSTED_PROXIES: int = number("TRUSTED_PROXIES", 0, 0, 10)

AUTH_USER_MODEL = "approvals.Person"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
SESSION_COOKIE_NAME = "agentpause_session"
SESSION_COOKIE_AGE: int = number("SESSION_HOURS", 12, 1, 24 * 30) * 3600
CSRF_COOKIE_NAME = "agentpause_csrf"

CACHES = {
    # allauth counts attempts and remembers used codes in the default cache, so every process must share it.
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "signin_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},  # a full cache forgets counts, so it must be hard to fill
    },
    "process": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"},
}

ACCOUNT_ADAPTER = "approvals.signin.adapter.AccountAdapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
# The address comes first, so that one which is over its limit adds nothing to the cache.
ACCOUNT_RATE_LIMITS = {
    "login": None,  # it counts successes too, and a whole office may share an address
    "login_failed": "20/m/ip",
    "password_failed": "5/5m/key",
    "code_failed": "5/5m/key,30/d/key",
    "reset_password": "10/10m/ip,3/h/key",
}
SOCIALACCOUNT_ADAPTER = "approvals.signin.oidc.SocialAdapter"
MFA_ADAPTER = "approvals.signin.adapter.MfaAdapter"
MFA_TOTP_ISSUER = "agentpause"
MFA_TOTP_TOLERANCE = 1
