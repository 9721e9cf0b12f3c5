"""How many web processes `serve` starts when it is not told."""

import os

from django.db import connection

WEB_CONNECTIONS, WORKER_CONNECTIONS = 14, 6
# Half of the server's, which leaves the rest to commands, backups and other programs.
_SESSION_AND_ALLOWANCE = """
    SELECT pg_backend_pid(),
        least(current_setting('max_connections')::int / 2, nullif(rolconnlimit, -1), nullif(datconnlimit, -1))
    FROM pg_roles, pg_database WHERE rolname = current_user AND datname = current_database()"""


def web_processes() -> int:
    """One for each core that PostgreSQL has connections for. SQLite has one writer, and a pool's size is not known."""
    if connection.vendor != "postgresql":
        return 1
    with connection.cursor() as cursor:
        cursor.execute(_SESSION_AND_ALLOWANCE)
        session, allowance = cursor.fetchone()
    if session != connection.connection.info.backend_pid:  # a pooler makes up its own
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores, int(allowance - WORKER_CONNECTIONS) // WEB_CONNECTIONS))
