"""The log, which goes to standard error. docs/operators/monitoring.md describes it."""

from typing import Any

from agentpause.settings import variables

_format = variables.choice("LOG_FORMAT", "text", "json")
_level = variables.choice("LOG_LEVEL", "warning", "error", "info", "debug").upper()
# Below this, libraries log URLs, headers and SQL.
_libraries_level = "ERROR" if _level == "ERROR" else "WARNING"

LOGGING: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"text": {"()": "agentpause.logs.Text"}, "json": {"()": "agentpause.logs.Json"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": _format}},
    "root": {"handlers": ["stderr"], "level": _libraries_level},
    "loggers": {
        **{ours: {"level": _level} for ours in ("agentpause", "approvals", "audit")},
        "django": {"level": _libraries_level},
        "django.request": {"level": "ERROR"},  # a refusal is an ordinary answer here
        "apprise": {"level": "CRITICAL"},  # it logs URLs, which are secrets
    },
}
