"""Writing a backup of one moment, while others go on writing."""

import os
import tempfile
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from agentpause.backup import format, tables
from agentpause.backup.format import BackupError, Header, Table
from audit import keys
from audit.rows import snapshot

_ROWS_AT_ONCE = 20  # each may be as large as a request


def make(file: IO[bytes], *, with_key: bool) -> Header:
    # A job that is pointed at the wrong home must not replace good backups with empty ones.
    if "audit_entry" not in connection.introspection.table_names():
        raise BackupError("There is no portal to back up. Check AGENTPAUSE_HOME and AGENTPAUSE_DATABASE_URL.")
    keys.signer()
    # A restore checks the signature before it can read any key from the database.
    held = [key for key in keys.all_held() if key.verifier_key in keys.all_pinned()]
    signer = held[-1]
    # Whoever supplies a key keeps it somewhere, and has chosen not to have it on disk.
    secret = keys.as_text(held).strip() if with_key and not settings.AGENTPAUSE_SIGNING_KEY else None
    made_at = timezone.now()  # before the snapshot, so that all that came earlier is in it
    with snapshot():
        tables.lift_time_limits()
        loader = MigrationLoader(connection)
        migrations = tables.applied(loader)
        if newer := tables.unknown(loader, migrations):
            raise BackupError(f"A newer release has migrated this database, to {newer}. Back it up with that one.")
        header = Header(format.FORMAT, made_at, version("agentpause-server"), migrations, signer.verifier_key, secret)
        with closing(_lines(header, loader)) as lines:  # its cursor must not outlive the transaction
            format.write(file, lines, signer)
    return header


def _lines(header: Header, loader: MigrationLoader) -> Generator[Header | Table | tuple[Any, ...], None, None]:
    yield header
    for model in tables.held(loader, header.migrations).values():
        yield tables.describe(model)
        names = [field.attname for field in tables.fields(model).values()]
        yield from model._base_manager.order_by(model._meta.pk.attname).values_list(*names).iterator(_ROWS_AT_ONCE)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file for its owner only, which takes the path once it is whole and on disk."""
    path = path.resolve()
    if path.exists() and not _may_replace(path):
        raise BackupError(f"{path} exists, and is not a backup. Name another file.")
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".agentpause-", suffix=".partial")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def _may_replace(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.stat().st_size == 0 or format.is_backup(file)
