"""A log record as text or as JSON. Both say the same, and only what `_fields` lets through."""

import logging
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from pythonjsonlogger.json import JsonFormatter

from agentpause import redaction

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
        message = redaction.of_failed_task(message)
    fields = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname,
        "logger": record.name,
        "message": redaction.of_text(message),
        "pid": record.process,
        "request_id": request_id.get(),
        "exception": error and redaction.of_text(redaction.of_exception(error, with_messages=is_debugging)),
        **getattr(record, "access", {}),
    }
    return {name: value for name, value in fields.items() if value is not None}
