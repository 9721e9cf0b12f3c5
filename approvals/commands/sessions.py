"""Whether a session is good enough. The pages and the sockets both ask here, on every request."""

from datetime import timedelta
from typing import Literal

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends.base import SessionBase
from django.contrib.sessions.models import Session
from django.utils import timezone

from approvals.domain.events import SecondFactor, SignInMethod
from approvals.domain.refusals import Conflict

_METHOD, _GAVE, _BEGAN = "signin.method", "signin.gave", "signin.began"
_FACTOR = "signin.totp"  # the id of the app or passkey that the session stands on
_FRESH = timedelta(minutes=15)


def begin(session: SessionBase, method: SignInMethod, gave: SecondFactor | None, factor: int | None) -> None:
    session.update({_METHOD: method, _GAVE: gave, _FACTOR: factor, _BEGAN: timezone.now().timestamp()})
    # Given as a number, the age would start again whenever the session is saved.
    session.set_expiry(timedelta(seconds=settings.SESSION_COOKIE_AGE))


def follow_factor(session: SessionBase, factor: int) -> None:
    """Keeps the session in which a person adds an authenticator app or a passkey."""
    session[_FACTOR] = factor


def outlive_factor(session: SessionBase, username: str) -> None:
    """Keeps the session in which a person removes one. Their others end."""
    end_others(session, username)
    session[_FACTOR] = min(factors_of(username), default=None)


def end_others(session: SessionBase, username: str) -> None:
    """An idle session from before an enrolment would otherwise match again once the factor is removed."""
    others = Session.objects.filter(expire_date__gt=timezone.now()).exclude(pk=session.session_key)
    Session.objects.filter(pk__in=[row.pk for row in others if row.get_decoded().get(SESSION_KEY) == username]).delete()


def standing(session: SessionBase, username: str) -> Literal["admitted", "must_enrol", "ended"]:
    offered = settings.AGENTPAUSE_OIDC if session.get(_METHOD) == "sso" else settings.AGENTPAUSE_PASSWORDS
    factors = factors_of(username)
    # Being enrolled is not enough: a session that never gave a code must not gain from an enrolment elsewhere.
    has_given = session.get(_FACTOR) in factors if factors else session.get(_FACTOR) is None
    if not (offered and has_given):
        return "ended"
    return "must_enrol" if not factors and needs_totp(session) else "admitted"


def require_standing(session: SessionBase, username: str) -> None:
    """Under the person's lock, since a reset may have come after the request began."""
    if standing(session, username) == "ended":
        raise Conflict("stale", "How you sign in has just been changed from somewhere else.")


def gave_factor(session: SessionBase) -> bool:
    """Whether it began with a passkey or an app's code. A recovery code is only something written down."""
    return session.get(_METHOD) == "passkey" or session.get(_GAVE) in ("totp", "passkey")


def began_by_link(session: SessionBase) -> bool:
    return bool(session.get(_METHOD) == "link")


def needs_totp(session: SessionBase) -> bool:
    required = settings.AGENTPAUSE_REQUIRE_TOTP
    return required == "true" or (required == "passwords" and session.get(_METHOD) != "sso")


def is_fresh(session: SessionBase) -> bool:
    return bool(timezone.now().timestamp() - session.get(_BEGAN, 0) < _FRESH.total_seconds())


def factors_of(username: str) -> list[int]:
    """The ids of the rows of their authenticator app and passkeys."""
    held = Authenticator.objects.filter(user=username).exclude(type=Authenticator.Type.RECOVERY_CODES)
    return list(held.values_list("id", flat=True))


def totp_of(username: str) -> int | None:
    """The id of their authenticator app's row."""
    apps = Authenticator.objects.filter(user=username, type=Authenticator.Type.TOTP)
    found: int | None = apps.values_list("id", flat=True).first()
    return found
