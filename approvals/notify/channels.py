"""One try at one delivery. These run in threads of their own, and touch no database."""

import smtplib
import socket
import ssl
from datetime import timedelta
from functools import cache

import httpx2
from django.conf import settings
from django.core.mail import EmailMessage
from django.utils import timezone
from django.utils.encoding import force_str
from django.utils.http import parse_http_date_safe
from standardwebhooks import Webhook

from approvals import models
from approvals.notify import destinations, guard, messages
from approvals.notify.summaries import Summary
from audit import jsontext

TIMEOUT_SECONDS = 15
_CAUSES: dict[type[BaseException], str] = {
    socket.gaierror: "Its host name is not known.",
    ConnectionRefusedError: "Nothing is listening at its address and port.",
    TimeoutError: f"It kept silent for {TIMEOUT_SECONDS} seconds.",
    ssl.SSLCertVerificationError: "Its certificate has expired, is for another name, or is not trusted here.",
    ssl.SSLError: "An encrypted connection could not be set up. Check the URL's scheme and port.",
    smtplib.SMTPNotSupportedError: "It does not offer the encryption or sign-in that AGENTPAUSE_EMAIL_URL asks for.",
    httpx2.InvalidURL: "Its URL is not valid.",
}


class NotDelivered(Exception):
    """`final`: trying again will not help. `gone`: the receiver asked never to be sent anything again.

    `wait` is how long it asked to be left alone.
    """

    def __init__(self, why: str, *, final: bool = False, gone: bool = False, wait: timedelta = timedelta()) -> None:
        super().__init__(why)
        self.final = final
        self.gone = gone
        self.wait = wait


class NoMailServer(NotDelivered):
    def __init__(self) -> None:
        super().__init__("No mail server is set (AGENTPAUSE_EMAIL_URL), so it was not sent.", final=True)


def has_mail_server() -> bool:
    """Without one, Django writes an email to the console or a file, or drops it."""
    return not any(f".{kind}." in settings.EMAIL_BACKEND for kind in ("console", "filebased", "dummy"))


def send(delivery: models.Delivery, address: models.Address | None, summary: Summary | None) -> None:
    if delivery.destination.kind == "email":
        _email(delivery, summary)
        return
    if address is None:
        raise NotDelivered("The portal no longer has its URL. Add the destination again.", final=True)
    if address.disabled_at and delivery.notice.type != "destination.tested":
        raise NotDelivered("The destination is disabled, because it answered 410. A test enables it again.", final=True)
    try:
        with guard.public_only():
            if delivery.destination.kind == "webhook":
                _webhook(delivery, address)
            else:
                _apprise(delivery, address, summary)
    except guard.PrivateAddress as refusal:
        raise NotDelivered(str(refusal), final=True) from None


def _email(delivery: models.Delivery, summary: Summary | None) -> None:
    headers = {"Message-ID": f"<{delivery.id}@agentpause>", "Auto-Submitted": "auto-generated"}
    subject = summary.title if summary else messages.title(delivery.notice)
    body = messages.body(delivery.notice, counts=summary.lines if summary else None)
    try:
        EmailMessage(subject, body, to=[delivery.destination.label], headers=headers).send()
    except OSError as error:
        raise NotDelivered(f"The mail server did not take it. {in_plain_words(error)}") from None
    if not has_mail_server():
        raise NoMailServer


def _apprise(delivery: models.Delivery, address: models.Address, summary: Summary | None) -> None:
    service = destinations.apprise_service(address.url)
    title = summary.title if summary else messages.title(delivery.notice)
    # A service with no titles gets the title as the first line.
    room = service.body_maxlen - (len(title) + 2 if service.title_maxlen <= 0 else 0)
    body = messages.body(delivery.notice, room, summary.lines if summary else None)
    if not service.notify(title=title if len(body) <= room else "", body=body, body_format="text"):
        raise NotDelivered(f"{service.service_name} did not take it.")


def _webhook(delivery: models.Delivery, address: models.Address) -> None:
    body, now = jsontext.dumps(messages.webhook_body(delivery.notice)), timezone.now()
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "agentpause",
        "webhook-id": delivery.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(address.secret).sign(delivery.id, now, body),
    }
    try:
        # Only the status matters, so the answer's body is never read.
        with httpx2.stream(
            "POST", address.url, content=body, headers=headers, timeout=TIMEOUT_SECONDS, verify=_tls()
        ) as answer:
            status, retry_after = answer.status_code, answer.headers.get("Retry-After", "").strip()
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise NotDelivered(f"No answer. {in_plain_words(error)}") from None
    if not 200 <= status < 300:
        raise NotDelivered(f"It answered {status}.", gone=status == 410, wait=_wait_asked(retry_after))


def in_plain_words(error: BaseException) -> str:
    """Never the error's own text, which is written for programmers and may hold the URL."""
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        error = smtplib.SMTPResponseException(*next(iter(error.recipients.values())))
    if isinstance(error, smtplib.SMTPResponseException):
        said = force_str(error.smtp_error, errors="replace")
        return f"It answered {error.smtp_code}: {' '.join(said.split())}"
    if known := next((words for kind, words in _CAUSES.items() if isinstance(error, kind)), None):
        return known
    cause = error.__cause__ or error.__context__
    return in_plain_words(cause) if cause else "The connection failed, or was closed too early."


def _wait_asked(retry_after: str) -> timedelta:
    """The header has seconds, or a date."""
    if retry_after.isascii() and retry_after.isdecimal():
        return timedelta(seconds=int(retry_after[:9]))
    return timedelta(seconds=max((parse_http_date_safe(retry_after) or 0) - timezone.now().timestamp(), 0))


@cache
def _tls() -> ssl.SSLContext:
    """Loading the trust store costs more than the rest of a delivery."""
    return httpx2.create_ssl_context()
