"""A log record as text or as JSON, with secrets and agents' words kept out of what libraries and exceptions say."""

import logging
import re
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError
from pythonjsonlogger.json import JsonFormatter

from approvals import credentials

_HIDDEN = "[hidden]"
_SECRETS = re.compile(
    r"""
      (?P<kept> /admin/(?:login/link|setup)/ | \bap_[0-9a-f]{12}_ | \bwhsec_ ) (?!<)[^\s/'"]+
    | (?P<web> \bhttps?:// ) (?:[^\s/]*@)? (?P<host> [^\s/?\#'"]* ) (?P<rest> [^\s'"]* )
    | (?P<scheme> :// ) [^\s'"]+  # a chat service's URL has its token in place of a host
    """,
    re.VERBOSE,
)
_SHORTEST_SECRET = 6  # hiding a shorter one would show what it is, by the holes in ordinary words
# These say what is wrong with the machine or the code. Any other message may quote a value.
_QUOTE_NOTHING = (OSError, OperationalError, InterfaceError, AssertionError, ImportError)


def of_text(text: str) -> str:
    for secret in _configured():
        text = text.replace(secret, _HIDDEN)
    encoded = _SECRETS.sub(_hide, text).encode(errors="backslashreplace")
    for start, end, _ in reversed(credentials.find(encoded)):
        encoded = encoded[:start] + _HIDDEN.encode() + encoded[end:]
    return encoded.decode()


def of_exception(error: BaseException, *, with_messages: bool) -> str:
    """Its traceback, after those of its causes."""
    chain: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in chain:
        chain.append(cause)
        cause = cause.__cause__ or (None if cause.__suppress_context__ else cause.__context__)
    return "\n".join(_traceback(each, with_messages or isinstance(each, _QUOTE_NOTHING)) for each in reversed(chain))


def of_failed_task(message: str) -> str:
    """django-q2 puts a failed task's exception in its message, as text."""
    if not message.startswith("Failed '"):
        return message
    frames = re.findall(r'^  File ".*', message, re.MULTILINE)
    kinds = re.findall(r"^[\w.]+(?:Error|Exception)\b", message, re.MULTILINE)
    return "\n".join([message.partition(" - ")[0], "Traceback (most recent call last):", *frames, *kinds[-1:]])


def _traceback(error: BaseException, with_message: bool) -> str:
    frames, kind = "".join(traceback.format_tb(error.__traceback__)), type(error).__qualname__
    return f"Traceback (most recent call last):\n{frames}{kind}: {error if with_message else _HIDDEN}"


def _hide(found: re.Match[str]) -> str:
    if found["web"]:
        return found["web"] + found["host"] + (f"/{_HIDDEN}" if found["rest"].strip("/") else found["rest"])
    return (found["kept"] or found["scheme"]) + _HIDDEN


def _configured() -> list[str]:
    secrets = (
        settings.SECRET_KEY,
        *settings.AGENTPAUSE_SIGNING_KEY.split(),
        settings.DATABASES["default"].get("PASSWORD"),
        settings.EMAIL_HOST_PASSWORD,
        settings.AGENTPAUSE_OIDC and settings.AGENTPAUSE_OIDC.client_secret,
    )
    return [secret for secret in secrets if isinstance(secret, str) and len(secret) >= _SHORTEST_SECRET]


request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        line = "{time} {level} {logger}: {message}".format_map(fields)
        line += f" [{fields['request_id']}]" if "request_id" in fields else ""
        return f"{line}\n{fields['exception']}" if "exception" in fields else line


class Json(JsonFormatter):
    def format(self, record: logging.LogRecord) -> str:
        # The library would add every extra attribute, and Django attaches the whole request as one.
        return self.serialize_log_record(_fields(record))


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    message, error = record.getMessage(), record.exc_info[1] if record.exc_info else None
    is_debugging = logging.getLogger("agentpause").isEnabledFor(logging.DEBUG)
    if record.name == "django-q" and not is_debugging:
        message = of_failed_task(message)
    fields = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname,
        "logger": record.name,
        "message": of_text(message),
        "pid": record.process,
        "request_id": request_id.get(),
        "exception": error and of_text(of_exception(error, with_messages=is_debugging)),
        **getattr(record, "access", {}),
    }
    return {name: value for name, value in fields.items() if value is not None}
