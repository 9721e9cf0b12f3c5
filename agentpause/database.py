"""Bringing the database up to date before a command uses it."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

_MIGRATION_LOCK = 0x61700000


def migrate_if_needed() -> None:
    with changing_schema():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            _require_own_key()
            call_command("migrate", interactive=False, verbosity=0)


def _require_own_key() -> None:
    """A migration may encrypt secrets, which a node with another key would put beyond the portal's reach."""
    from audit import keys  # this module is imported before Django is set up
    from audit.models import Identity

    if Identity._meta.db_table in connection.introspection.table_names() and keys.pinned():
        try:
            keys.signer()
        except keys.CannotSign as error:
            raise CommandError(f"The database must be migrated. {error}") from None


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
