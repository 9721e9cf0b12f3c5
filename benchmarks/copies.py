"""Fills a new portal with many short runs, fast: `AGENTPAUSE_HOME=DIRECTORY python -m benchmarks.copies RUNS`.

`benchmarks.history` plays the first few. The rest are copies of their rows, made in SQL with new ids and later times.
A copy's entries keep the original's text and are not in the sealed log, so the database does not verify.
"""

import os
import sys
import uuid
from datetime import timedelta
from typing import Any

from benchmarks import history  # first, because it sets Django up

# isort: split

from django.apps import apps
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.models import DateTimeField, Max, Model
from django.utils import timezone

from agentpause import database
from approvals.models import Approval, Run, Step
from audit.models import Entry, Payload, Unsealed, Verification
from benchmarks.findings import require

ORIGINALS = 200
_APART = timedelta(seconds=90)  # between one run and the next, on average
_NAMES = {(Run, "id"), (Run, "key"), (Approval, "token"), (Step, "approval"), (Entry, "stream")}
_OF_RUNS = {Entry: "WHERE stream LIKE 'run:%'", Payload: "WHERE entry_id IN (SELECT id FROM original_audit_entry)"}


def load(runs: int) -> None:
    """At least this many ended runs, up to about now."""
    require(not Run.objects.exists(), "Copies would spoil this portal's log. Give them a new home.")
    originals = min(runs, ORIGINALS)
    rounds, span = -(-runs // originals), _APART * originals
    history.load_short_runs(originals, timezone.now() - span * rounds)
    sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        if sqlite:
            cursor.execute("PRAGMA foreign_keys = OFF").execute("PRAGMA cache_size = -2000000")
        else:
            cursor.execute("SET session_replication_role = replica")  # which skips the checks of foreign keys
        _copy(cursor, [span * later for later in range(1, rounds)])
        cursor.execute(f"DELETE FROM {Unsealed._meta.db_table}")
        for statement in connection.ops.sequence_reset_sql(no_style(), [Entry]):
            cursor.execute(statement)
        # What each database would have done by itself, had the rows come slowly.
        for statement in ["PRAGMA wal_checkpoint(TRUNCATE)"] if sqlite else ["VACUUM ANALYZE", "CHECKPOINT"]:
            cursor.execute(statement)
    # Or the worker would begin to verify at once.
    Verification.objects.update_or_create(id=1, defaults={"finished_at": timezone.now()})
    connection.close()


@transaction.atomic
def _copy(cursor: Any, delays: list[timedelta]) -> None:
    tables = [model for model in apps.get_models() if _belongs_to_a_run(model) and model._default_manager.exists()]
    tables += [Entry, Payload]
    for model in tables:
        table = model._meta.db_table
        cursor.execute(f"CREATE TEMP TABLE original_{table} AS SELECT * FROM {table} {_OF_RUNS.get(model, '')}")
    cursor.execute("CREATE TEMP TABLE renamed (was TEXT PRIMARY KEY, becomes TEXT)")
    run_ids, tokens = (
        list(Run.objects.values_list("id", flat=True)),
        list(Approval.objects.values_list("pk", flat=True)),
    )
    last_entry = Entry.objects.aggregate(last=Max("id"))["last"]
    for number, delay in enumerate(delays, 1):
        names = {run_id: str(uuid.uuid4()) for run_id in run_ids}
        names |= {f"run:{was}": f"run:{becomes}" for was, becomes in names.items()}
        names |= {token: uuid.uuid4().hex for token in tokens}
        rows = ", ".join(f"('{was}', '{becomes}')" for was, becomes in names.items())
        cursor.execute(f"INSERT INTO renamed VALUES {rows} ON CONFLICT (was) DO UPDATE SET becomes = excluded.becomes")
        for model in tables:
            values = {
                connection.ops.quote_name(str(field.column)): _value(field, delay, number * last_entry)
                for field in model._meta.fields
                if model is Entry or field is not model._meta.auto_field
            }
            table, columns = model._meta.db_table, ", ".join(values)
            cursor.execute(f"INSERT INTO {table} ({columns}) SELECT {', '.join(values.values())} FROM original_{table}")


def _belongs_to_a_run(model: type[Model]) -> bool:
    return any(field.related_model in (Run, Approval) for field in model._meta.fields)


def _value(field: Any, delay: timedelta, entries_before: int) -> str:
    column, seconds = connection.ops.quote_name(field.column), int(delay.total_seconds())
    if (field.model, field.name) in _NAMES or field.related_model in (Run, Approval):
        return f"(SELECT becomes FROM renamed WHERE was = {column})"
    if field.primary_key and field.model in (Entry, Payload):
        return f"{column} + {entries_before}"
    if isinstance(field, DateTimeField):
        if connection.vendor == "sqlite":
            return f"datetime(substr({column}, 1, 19), '+{seconds} seconds') || substr({column}, 20)"
        return f"{column} + interval '{seconds} seconds'"
    return column


if __name__ == "__main__":
    if len(sys.argv) != 2 or not sys.argv[1].isdecimal() or not int(sys.argv[1]) or "AGENTPAUSE_HOME" not in os.environ:
        sys.exit(__doc__)
    database.migrate_if_needed()
    load(int(sys.argv[1]))
