"""The database that `AGENTPAUSE_DATABASE_URL` chooses."""

from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured

from agentpause.settings import home

_LIBPQ_DEFAULTS = {
    "application_name": "agentpause",
    "connect_timeout": 5,
    # A server that vanishes closes no connection. Left alone, the kernel takes two hours to notice.
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 5,
    "tcp_user_timeout": 15_000,
}


def chosen(url: str, home_directory: Path) -> dict[str, Any]:
    database = _postgresql(url) if url else _sqlite(home.database_file(home_directory))
    # Views run in fixed pools of threads, so connections that stay open stay few.
    return {**database, "CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}


def _postgresql(url: str) -> dict[str, Any]:
    if not url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured("AGENTPAUSE_DATABASE_URL must start with postgres://. Unset it for SQLite.")
    given: dict[str, Any] = environ.Env.db_url_config(url)
    return {**given, "ENGINE": "agentpause.postgresql", "OPTIONS": {**_LIBPQ_DEFAULTS, **given.get("OPTIONS", {})}}


def _sqlite(file: Path) -> dict[str, Any]:
    options = {
        # Under the default mode, a transaction that reads and then writes fails instead of waiting.
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
        # agentpause/sqlite/ makes the checkpoints, and says why.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA wal_autocheckpoint=0",
    }
    return {"ENGINE": "agentpause.sqlite", "NAME": file, "OPTIONS": options}
