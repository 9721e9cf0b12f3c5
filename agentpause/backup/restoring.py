"""Filling an empty database from a backup, in one transaction: the schema, the rows, migrations, and the pause."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, NamedTuple

from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, models, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from agentpause import database
from agentpause.backup import format, lost_key, tables
from agentpause.backup.format import BackupError, Header, Seal, Table
from approvals.access import Caller
from approvals.commands import rotation, verification
from approvals.commands.restores import note_restore
from approvals.domain.events import PortalRestored
from approvals.domain.evidence.restores import Precautions
from audit import inspection, keys, sealing
from audit.verifier.faults import Fault
from audit.verifier.keyring import Keyring
from audit.verifier.notes import Key
from audit.verifier.progress import Progress

_SINCE_LEAKED = "The portal was restored from a backup whose key has leaked since."


class Restored(NamedTuple):
    """`to_set_again` is None unless the signing key was lost."""

    event: PortalRestored
    precautions: Precautions
    to_set_again: list[str] | None


def restore(caller: Caller, file: IO[bytes], progress: Progress, *, moved: bool, new_key: bool = False) -> Restored:
    header, seal = format.check(file)
    loader = MigrationLoader(None)
    if newer := tables.unknown(loader, header.migrations):
        raise BackupError(
            f"A newer release made this backup: {header.release}, with {newer}. Upgrade agentpause to restore it."
        )
    held, to_set_again = _keys(header, seal, new_key), None
    names = [key.verifier_key for key in held]
    with database.changing_schema(), keys.on_trial(held), _all_or_nothing():
        if connection.introspection.table_names():
            raise BackupError(
                "This database is not empty. Restore into a new AGENTPAUSE_HOME, or a new database on PostgreSQL,"
                " before any other command uses it."
            )
        _migrate(tables.nodes(header.migrations))
        _load(file, tables.held(loader, header.migrations), progress)
        _migrate(loader.graph.leaf_nodes())
        call_command("migrate", interactive=False, verbosity=0)  # for what apps do once they are migrated
        restored = PortalRestored(header.made_at, _verify(header.verifier_key, progress), moved)
        if header.verifier_key not in names:
            if names[0] in keys.all_pinned():
                raise BackupError(
                    f"The key in {keys.source()} was replaced before this backup, and must not sign again. "
                    "Restore with all the keys that the portal last held, or with none."
                )
            lost = tables.has_encrypted_secrets(header.migrations)
            to_set_again = lost_key.replace(caller, header.verifier_key, held[0], has_lost_secrets=lost)
        elif header.verifier_key != names[-1]:
            rotation.hand_over(caller, lambda: held[-1], sealing.seal().size, _SINCE_LEAKED)
        keys.signer()  # a home with only some of the keys would not start
        precautions = note_restore(caller, restored)
    return Restored(restored, precautions, to_set_again)


def _keys(header: Header, seal: Seal, new_key: bool) -> list[keys.Signer]:
    """This node's keys outrank the file's, since whoever could change the file could change those too."""
    held = keys.all_held()
    names = [key.verifier_key for key in held]
    if header.verifier_key in names[:-1] and not new_key:
        raise BackupError(
            f"The backup is signed by {header.verifier_key}, which {keys.source()} has replaced after a leak, "
            "so anyone who has that key could have made it. If you trust it, --new-key goes on with the newer key."
        )
    if held and header.verifier_key not in names and not new_key:
        raise BackupError(
            f"The backup is signed by {header.verifier_key}, and the key in {keys.source()} is another. "
            "If the backup's key is lost, --new-key goes on with this one."
        )
    if not keys.signs_backup(header.verifier_key, seal.sha256, seal.signature):
        raise BackupError("The backup's signature is wrong: it was changed after it was made.")
    if held or header.signing_key is None:
        return held or [keys.new()]
    with suppress(ValueError):
        if (held := keys.from_text(header.signing_key))[-1].verifier_key == header.verifier_key:
            return held
    raise BackupError("The signing key in the backup is damaged.")


@contextmanager
def _all_or_nothing() -> Iterator[None]:
    # SQLite changes a schema only with foreign keys off, and cannot turn them off inside a transaction.
    with connection.constraint_checks_disabled(), transaction.atomic():
        tables.lift_time_limits()
        yield
        connection.check_constraints()


def _migrate(targets: list[tuple[str, str]]) -> None:
    def after_each(action: str, *_: Any) -> None:
        # PostgreSQL alters no table that has checks outstanding, and here no commit comes between migrations.
        if action == "apply_success" and connection.vendor == "postgresql":
            connection.check_constraints()

    executor = MigrationExecutor(connection, after_each)
    # Django's own plan takes a target that is applied by then as an order to undo those that follow it.
    graph, done = executor.loader.graph, executor.loader.applied_migrations or {}
    needed = dict.fromkeys(node for target in targets for node in graph.forwards_plan(target) if node not in done)
    executor.migrate(targets, plan=[(graph.nodes[node], False) for node in needed])


def _load(file: IO[bytes], held: dict[str, type[models.Model]], progress: Progress) -> None:
    missing, count, name = dict(held), 0, ""
    try:
        for table, batches in format.read(file):
            model = _matching(table, missing.pop(name := table.table, None))
            # A trigger has put every entry among the unsealed, and a migration may add rows too.
            if model._base_manager.exists():
                connection.cursor().execute(f"DELETE FROM {connection.ops.quote_name(name)}")
            for batch in batches:
                _insert(model, table, batch)
                progress("rows", count := count + len(batch))
        name = "a table"
        connection.check_constraints()
    except (DataError, IntegrityError, OverflowError) as error:
        raise BackupError(f"This database refuses a row of {name}: {str(error).splitlines()[0]}") from None
    if missing:
        raise _other_schema(f"it lacks the table {min(missing)}")
    for statement in connection.ops.sequence_reset_sql(no_style(), list(held.values())):
        connection.cursor().execute(statement)


def _matching(table: Table, model: type[models.Model] | None) -> type[models.Model]:
    if model is None:
        raise _other_schema(f"they make no table {table.table}")
    if odd := table.columns.items() ^ tables.describe(model).columns.items():
        raise _other_schema(f"{table.table} differs in {', '.join(sorted({column for column, _ in odd}))}")
    return model


def _other_schema(how: str) -> BackupError:
    return BackupError(f"The backup does not match the migrations that it names: {how}. They have been edited since.")


def _insert(model: type[models.Model], table: Table, rows: list[Any]) -> None:
    """`bulk_create` would give new values to the fields that fill themselves."""
    quote, by_column = connection.ops.quote_name, tables.fields(model)
    fields = [by_column[column] for column in table.columns]
    columns, marks = ", ".join(map(quote, table.columns)), ", ".join(["%s"] * len(fields))
    with connection.cursor() as cursor:
        values = [[f.get_db_prep_save(value, cursor.db) for f, value in zip(fields, row, strict=True)] for row in rows]
        cursor.executemany(f"INSERT INTO {quote(table.table)} ({columns}) VALUES ({marks})", values)


def _verify(verifier_key: str, progress: Progress) -> int:
    """Returns how many entries there are."""
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")  # or each query would be planned for empty tables
    try:
        counts = verification.check(inspection.trusted_key(Keyring(Key(verifier_key))), progress=progress)
    except Fault as fault:
        raise BackupError(f"The log in the backup does not verify. {fault}") from None
    return counts.sealed + counts.unsealed
