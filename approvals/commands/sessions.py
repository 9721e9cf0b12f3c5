"""Whether a session is good enough. The pages and the sockets both ask here, on every request."""

from datetime import timedelta
from typing import Literal

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends.base import SessionBase
from django.contrib.sessions.models import Session
from django.utils import timezone

from approvals.domain.events import SignInMethod

_METHOD, _TOTP, _BEGAN = "signin.method", "signin.totp", "signin.began"
_FRESH = timedelta(minutes=15)


def begin(session: SessionBase, method: SignInMethod, totp: int | None) -> None:
    session.update({_METHOD: method, _TOTP: totp, _BEGAN: timezone.now().timestamp()})
    # Given as a number, the age would start again whenever the session is saved.
    session.set_expiry(timedelta(seconds=settings.SESSION_COOKIE_AGE))


def follow_totp(session: SessionBase, totp: int | None) -> None:
    """Keeps the session in which a person adds or removes their authenticator app. Their others end."""
    session[_TOTP] = totp


def end_others(session: SessionBase, username: str) -> None:
    """For an enrolment. An idle session from before it would match again once the app is removed."""
    others = Session.objects.filter(expire_date__gt=timezone.now()).exclude(pk=session.session_key)
    Session.objects.filter(pk__in=[row.pk for row in others if row.get_decoded().get(SESSION_KEY) == username]).delete()


def standing(session: SessionBase, username: str) -> Literal["admitted", "must_enrol", "ended"]:
    offered = settings.AGENTPAUSE_OIDC if session.get(_METHOD) == "sso" else settings.AGENTPAUSE_PASSWORDS
    totp = totp_of(username)
    # Being enrolled is not enough: a session that never gave a code must not gain from an enrolment elsewhere.
    if not offered or session.get(_TOTP) != totp:
        return "ended"
    return "must_enrol" if totp is None and needs_totp(session) else "admitted"


def needs_totp(session: SessionBase) -> bool:
    required = settings.AGENTPAUSE_REQUIRE_TOTP
    return required == "true" or (required == "passwords" and session.get(_METHOD) != "sso")


def is_fresh(session: SessionBase) -> bool:
    return bool(timezone.now().timestamp() - session.get(_BEGAN, 0) < _FRESH.total_seconds())


def totp_of(username: str) -> int | None:
    """The id of their authenticator app's row."""
    apps = Authenticator.objects.filter(user=username, type=Authenticator.Type.TOTP)
    found: int | None = apps.values_list("id", flat=True).first()
    return found
