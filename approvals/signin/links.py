"""One-time links. Of a link's secret only a hash is kept."""

import hashlib
import secrets
from datetime import datetime, timedelta
from typing import Literal

from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from approvals import models
from approvals.browsers import public_link
from approvals.signin.models import Link

Purpose = Literal["invitation", "reset"]
_LIFETIMES = {"invitation": timedelta(days=3), "reset": timedelta(hours=1)}


def issue(person: models.Person, purpose: Purpose, request: HttpRequest | None) -> tuple[str, datetime]:
    """Returns the link, which cannot be shown again, and when it expires."""
    secret, now = secrets.token_urlsafe(32), timezone.now()
    Link.objects.filter(person=person, expires_at__lte=now).delete()
    link = Link.objects.create(
        secret_sha256=digest(secret),
        person=person,
        purpose=purpose,
        fingerprint=_fingerprint(person),
        expires_at=now + _LIFETIMES[purpose],
    )
    return public_link("account_link", secret, address=_listening_at(request)), link.expires_at


def find(secret_sha256: str) -> Link | None:
    link = Link.objects.select_related("person").filter(secret_sha256=secret_sha256).first()
    return link if link and works(link) else None


def works(link: Link) -> bool:
    person = link.person
    return person.is_active and timezone.now() < link.expires_at and link.fingerprint == _fingerprint(person)


def withdraw(person: models.Person) -> None:
    Link.objects.filter(person=person).delete()


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _fingerprint(person: models.Person) -> str:
    """Whatever ends a person's sessions ends their links, and so does a change of their address."""
    return salted_hmac(__name__, f"{person.get_session_auth_hash()} {person.email}", algorithm="sha256").hexdigest()


def _listening_at(request: HttpRequest | None) -> str:
    """Never from the Host header, which is the sender's to choose. SERVER_NAME is the listening socket's address."""
    host, port = (request.META["SERVER_NAME"], request.META["SERVER_PORT"]) if request else ("127.0.0.1", 8000)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
