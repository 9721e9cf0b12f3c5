"""Whether this node and its database suit each other. These run with `--database default`, and change nothing."""

import secrets
from collections.abc import Iterator, Sequence
from typing import Any

import psycopg
from django.core import checks
from django.db import connection

from agentpause import secret_key
from audit import keys
from audit.models import Identity

_FEWEST_CONNECTIONS = 30
_HEARING_SECONDS = 3


def check(databases: Sequence[str] | None = None, **options: Any) -> list[checks.CheckMessage]:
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
        hint = "Allow 14 for each web process, 6 for each worker, and some for commands."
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
