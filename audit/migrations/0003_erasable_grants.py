"""A standing grant's payloads may be deleted once its stream ends with `grant.erased`, as a run's may."""

from typing import Any

from django.db import migrations

MESSAGE = "the journal is append-only"
ERASURES = "('run.erased', 'grant.erased')"
ERASABLE = (
    f"EXISTS (SELECT 1 FROM audit_entry own WHERE own.id = OLD.entry_id AND own.type NOT IN {ERASURES} AND "
    f"(SELECT type FROM audit_entry WHERE stream = own.stream ORDER BY seq DESC LIMIT 1) IN {ERASURES})"
)
FOR_POSTGRESQL = [
    "CREATE OR REPLACE FUNCTION audit_allow_erasure() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS "
    f"$$ BEGIN IF {ERASABLE} THEN RETURN OLD; END IF; "
    f"RAISE integrity_constraint_violation USING MESSAGE = '{MESSAGE}'; END $$"
]
FOR_SQLITE = [
    "DROP TRIGGER IF EXISTS audit_payload_no_delete",
    f"CREATE TRIGGER audit_payload_no_delete BEFORE DELETE ON audit_payload WHEN NOT {ERASABLE} "
    f"BEGIN SELECT RAISE(ABORT, '{MESSAGE}'); END",
]


def replace_trigger(apps: Any, schema_editor: Any) -> None:
    for statement in FOR_POSTGRESQL if schema_editor.connection.vendor == "postgresql" else FOR_SQLITE:
        schema_editor.execute(statement, params=None)


class Migration(migrations.Migration):
    dependencies = [("audit", "0002_append_only")]
    operations = [migrations.RunPython(replace_trigger)]
