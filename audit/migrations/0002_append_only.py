from typing import Any

from django.db import migrations

TABLES = ["audit_entry", "audit_payload"]
MESSAGE = "the journal is append-only"


def install_triggers(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor == "postgresql":
        statements = [
            "CREATE FUNCTION audit_refuse_change() RETURNS trigger LANGUAGE plpgsql AS "
            f"$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{MESSAGE}'; END $$",
            *(
                f"CREATE TRIGGER {table}_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
                "FOR EACH STATEMENT EXECUTE FUNCTION audit_refuse_change()"
                for table in TABLES
            ),
        ]
    else:
        refuse = f"BEGIN SELECT RAISE(ABORT, '{MESSAGE}'); END"
        statements = [
            *(
                f"CREATE TRIGGER {table}_no_{verb} BEFORE {verb} ON {table} {refuse}"
                for table in TABLES
                for verb in ("update", "delete")
            ),
            # INSERT OR REPLACE deletes a row without firing its delete trigger.
            "CREATE TRIGGER audit_entry_no_replace BEFORE INSERT ON audit_entry WHEN EXISTS "
            f"(SELECT 1 FROM audit_entry WHERE id = NEW.id OR (stream = NEW.stream AND seq = NEW.seq)) {refuse}",
            "CREATE TRIGGER audit_payload_no_replace BEFORE INSERT ON audit_payload WHEN EXISTS "
            f"(SELECT 1 FROM audit_payload WHERE entry_id = NEW.entry_id) {refuse}",
        ]
    for statement in statements:
        schema_editor.execute(statement, params=None)


class Migration(migrations.Migration):
    dependencies = [("audit", "0001_initial")]
    operations = [migrations.RunPython(install_triggers)]
