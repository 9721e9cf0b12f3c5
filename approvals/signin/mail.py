"""Mail about a person's own account. It stays out of the outbox, which would store the links in it."""

import logging
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage
from django.template.loader import render_to_string

from approvals import models

_log = logging.getLogger(__name__)
_background = ThreadPoolExecutor(1, "account-mail")


def is_set_up() -> bool:
    """Without a mail server, mail is printed to the log, where no link belongs."""
    return not settings.EMAIL_BACKEND.endswith(".console.EmailBackend")


def send(person: models.Person, template: str, to: str = "", **context: Any) -> bool:
    """Whether the mail server took it. A template's first line is the subject."""
    to = to or person.email
    if not (to and is_set_up()):
        return False
    text = render_to_string(f"account/email/{template}.txt", {"username": person.username, **context})
    subject, _, body = text.strip().partition("\n\n")
    try:
        EmailMessage(subject, body, to=[to], headers={"Auto-Submitted": "auto-generated"}).send()
    except OSError as error:
        _log.warning("The mail server did not take a message for %s: %s", person.username, error)
        return False
    return True


def send_later(person: models.Person, template: str, **context: Any) -> None:
    """For when waiting for the mail server would show that there was someone to write to."""
    _background.submit(send, person, template, **context)
