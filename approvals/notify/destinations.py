"""Checking a destination as an administrator gives it, and parting what the journal may hold from what is secret."""

import base64
import binascii
import re
import secrets
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.utils.crypto import salted_hmac

from approvals.domain.records import Destination
from approvals.domain.team.configuration import Address
from approvals.notify import guard

KINDS = ("email", "apprise", "webhook")
_SECRET_PREFIX = "whsec_"
_LONGEST_EMAIL = 254  # as SMTP has it


def make(kind: str, target: str, secret: str = "", *, arguments: bool = False) -> tuple[Destination, Address | None]:
    """Raises ValueError with what is wrong, which never repeats a URL or a secret."""
    if secret and kind != "webhook":
        raise ValueError("Only a webhook has a secret.")
    if kind == "email":
        return Destination.email(checked_email(target), arguments), None
    if kind == "slack":
        if not re.fullmatch("[CG][A-Z0-9]{2,30}", target):
            raise ValueError("Give the channel's ID, such as C0123456789. Slack shows it under the channel's details.")
        return Destination.slack(target, arguments), None
    destination_id = id_of(kind, target)
    if kind == "webhook":
        label, revision = f"Webhook to {_checked_webhook(target, secret)} ({destination_id[:4]})", _digest(secret)[:8]
        webhook = Destination(id=destination_id, kind="webhook", label=label, revision=revision, arguments=arguments)
        return webhook, Address(target, secret)
    service = apprise_service(target)
    guard.refuse_named(service.host or "")
    label = f"{service.service_name} ({destination_id[:4]})"
    return Destination(id=destination_id, kind="apprise", label=label, arguments=arguments), Address(target)


def id_of(kind: str, url: str) -> str:
    """The secret is no part of it, so that deliveries that wait for a corrected one still find their way."""
    return _digest(f"{kind} {url}")[:32]


def checked_email(text: str) -> str:
    """The error leaves the text out, since it may be a secret URL in the wrong field."""
    try:
        validate_email(text)
    except ValidationError:
        raise ValueError("This is not an email address.") from None
    if len(text) > _LONGEST_EMAIL:
        raise ValueError(f"An email address is at most {_LONGEST_EMAIL} characters.")
    return text


def new_secret() -> str:
    return _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def apprise_service(url: str) -> Any:
    import apprise  # it loads over a hundred services, which most commands have no use for

    service = apprise.Apprise.instantiate(url)
    if service is None:
        raise ValueError("Apprise does not know this URL. It looks like slack://TOKEN_A/TOKEN_B/TOKEN_C.")
    return service


def _digest(text: str) -> str:
    # Keyed, so that an auditor cannot test guesses at a password in a URL against the journal.
    return salted_hmac("agentpause.destination", text, algorithm="sha256").hexdigest()


def _checked_webhook(url: str, secret: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.port != 0 and url.isprintable() and " " not in url
    except ValueError:
        usable = False
    if not usable or not parts.hostname:
        raise ValueError("A webhook's URL looks like https://example.com/hooks/agentpause.")
    guard.refuse_named(parts.hostname)
    try:
        key = base64.b64decode(secret.removeprefix(_SECRET_PREFIX), validate=True)
    except (binascii.Error, ValueError):
        key = b""
    if not secret.startswith(_SECRET_PREFIX) or not 24 <= len(key) <= 64:
        raise ValueError(
            'A webhook needs a secret: 24 to 64 random bytes, as from `echo "whsec_$(openssl rand -base64 32)"`.'
        )
    return parts.hostname
