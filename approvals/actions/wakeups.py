"""Hints to the web processes that streams have grown. A lost hint costs delay, never correctness."""

import threading
from collections.abc import Collection

from django.db import connection, transaction

CHANNEL = "agentpause"
EVERYTHING = "*"
_MOST_NAMED = 40  # a notification holds 8000 bytes

committed_here = threading.Event()


def announce(streams: Collection[str]) -> None:
    if connection.vendor != "postgresql":
        transaction.on_commit(committed_here.set)
        return
    with connection.cursor() as cursor:
        payload = "\n".join(streams) if len(streams) <= _MOST_NAMED else EVERYTHING
        cursor.execute("SELECT pg_notify(%s, %s)", [CHANNEL, payload])
