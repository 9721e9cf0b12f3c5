"""What `agentpause check --deploy` adds to Django's checks. Those of the database run with `--database default`."""

import os
import secrets
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import Any

import psycopg
from django.conf import settings
from django.core import checks
from django.db import connection

from agentpause import secret_key
from agentpause.sizing import WEB_CONNECTIONS, WORKER_CONNECTIONS
from audit import keys
from audit.models import Identity

# Those whose misspelling would go unnoticed, because the portal has a default for each.
_NAMES = (
    *("HOME", "DATABASE_URL", "SECRET_KEY", "SIGNING_KEY", "EMAIL_URL", "EMAIL_FROM", "TIME_ZONE"),
    *("PUBLIC_URL", "ALLOWED_HOSTS", "TRUSTED_PROXIES", "PROXY_ADDRESSES", "HSTS_SECONDS", "DRAIN_SECONDS"),
    *("PASSWORDS", "REQUIRE_TOTP", "SESSION_HOURS", "LOG_FORMAT", "LOG_LEVEL", "MAX_BODY_BYTES", "RATE_LIMIT"),
    *("MAX_WAITERS", "NOTIFY_PRIVATE_ADDRESSES", "TRACE_URL", "TIMESTAMP_URL"),
    *("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "SLACK_API_URL"),
)


def check_variables(**options: Any) -> list[checks.CheckMessage]:
    return [checks.Warning(text, hint, id=f"agentpause.{code}") for code, text, hint in _mistakes()]


def _mistakes() -> Iterator[tuple[str, str, str]]:
    if not settings.AGENTPAUSE_PUBLIC_URL.startswith("https://"):
        yield (
            "W001",
            "The portal has no https address, so passwords and tokens cross the network in the clear.",
            "Put it behind a TLS proxy, and set AGENTPAUSE_PUBLIC_URL. That also settles Django's warnings about TLS.",
        )
    if "*" in settings.ALLOWED_HOSTS:
        yield "W002", "The portal answers to any host name.", "List the names in AGENTPAUSE_ALLOWED_HOSTS."
    if any(network.prefixlen == 0 for network in settings.AGENTPAUSE_PROXY_ADDRESSES):
        yield (
            "W003",
            "Every address counts as a proxy's, so whoever reaches a node can choose the address that it records.",
            "List the proxies in AGENTPAUSE_PROXY_ADDRESSES.",
        )
    if settings.EMAIL_BACKEND.endswith(".smtp.EmailBackend") and settings.DEFAULT_FROM_EMAIL.endswith("@localhost"):
        yield "W004", "Email is sent from localhost, which most mail servers refuse.", "Set AGENTPAUSE_EMAIL_FROM."
    files = [settings.AGENTPAUSE_HOME / name for name in ("secret-key", "signing-key", "agentpause.sqlite3")]
    for file in files:
        if file.exists() and file.stat().st_mode & 0o007:
            yield "W005", f"{file} is open to every user of this machine.", f"Run `chmod 600 {file}`."
    given = {name.removeprefix("AGENTPAUSE_") for name in os.environ if name.startswith("AGENTPAUSE_")}
    for name in sorted(given - set(_NAMES)):
        for meant in get_close_matches(name, _NAMES, n=1, cutoff=0.85):
            yield "W006", f"AGENTPAUSE_{name} is not a setting.", f"Did you mean AGENTPAUSE_{meant}?"


_FEWEST_CONNECTIONS = 30
_HEARING_SECONDS = 3


def check_database(databases: Sequence[str] | None = None, **options: Any) -> list[checks.CheckMessage]:
    if not databases:
        return []
    return [*_keys(), *(_postgresql() if connection.vendor == "postgresql" else ())]


def _keys() -> Iterator[checks.CheckMessage]:
    if Identity._meta.db_table not in connection.introspection.table_names() or keys.pinned() is None:
        return
    try:
        keys.signer()
    except keys.CannotSign as error:
        yield checks.Error("This node cannot sign the log.", str(error), id="agentpause.E001")
    if problem := secret_key.mismatch():
        yield checks.Error("This node has the wrong secret key.", problem, id="agentpause.E002")


def _postgresql() -> Iterator[checks.CheckMessage]:
    for name in ("fsync", "synchronous_commit"):
        if _setting(name) == "off":
            text = f"PostgreSQL's {name} is off, so a crash can lose a grant that an agent has already used."
            yield checks.Warning(text, f"Set {name} = on.", id="agentpause.W007")
    if int(most := _setting("max_connections")) < _FEWEST_CONNECTIONS:
        hint = f"Allow {WEB_CONNECTIONS} for each web process, {WORKER_CONNECTIONS} for each worker, and some to spare."
        yield checks.Warning(f"PostgreSQL allows only {most} connections.", hint, id="agentpause.W008")
    if not _hears_notifications():
        text = "LISTEN hears nothing, so a decision would not wake those who wait for it."
        hint = "Connect to PostgreSQL directly, or through a pooler in session mode."
        yield checks.Error(text, hint, id="agentpause.E003")


def _setting(name: str) -> str:
    with connection.cursor() as cursor:
        cursor.execute("SELECT current_setting(%s)", [name])
        return str(cursor.fetchone()[0])


def _hears_notifications() -> bool:
    channel = f"agentpause_check_{secrets.token_hex(4)}"
    with psycopg.connect(**connection.get_connection_params(), autocommit=True) as listener:
        listener.execute(f"LISTEN {channel}")
        with connection.cursor() as cursor:
            cursor.execute(f"NOTIFY {channel}")
        return bool(list(listener.notifies(timeout=_HEARING_SECONDS, stop_after=1)))
