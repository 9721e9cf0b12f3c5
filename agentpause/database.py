"""Bringing the database up to date before a command uses it."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

_MIGRATION_LOCK = 0x61700000


def migrate_if_needed() -> None:
    with changing_schema():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0)


@contextmanager
def changing_schema() -> Iterator[None]:
    """Safe for several processes at once: the file lock covers one machine, PostgreSQL's covers several."""
    with FileLock(settings.AGENTPAUSE_HOME / "migrate.lock", mode=0o600):
        try:
            if connection.vendor == "postgresql":
                connection.cursor().execute("SELECT pg_advisory_lock(%s, 0)", [_MIGRATION_LOCK])
            yield
        finally:
            connection.close()  # which also gives up the lock
