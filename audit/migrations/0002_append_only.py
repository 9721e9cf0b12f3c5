from typing import Any

from django.db import migrations

MESSAGE = "the journal is append-only"
# Each table, and what makes a new row collide with one that it has.
TABLES = {
    "audit_entry": "id = NEW.id OR (stream = NEW.stream AND seq = NEW.seq)",
    "audit_payload": "entry_id = NEW.entry_id",
    "audit_identity": "id = NEW.id",
    "audit_position": '"index" = NEW."index" OR entry_id = NEW.entry_id',
    "audit_node": "id = NEW.id",
    "audit_checkpoint": "size = NEW.size",
}
ERASABLE = (
    "EXISTS (SELECT 1 FROM audit_entry own WHERE own.id = OLD.entry_id AND own.type <> 'run.erased' AND "
    "(SELECT type FROM audit_entry WHERE stream = own.stream ORDER BY seq DESC LIMIT 1) = 'run.erased')"
)


def for_postgresql() -> list[str]:
    refuse = f"RAISE integrity_constraint_violation USING MESSAGE = '{MESSAGE}';"
    functions = {
        "audit_refuse_change": refuse,
        "audit_allow_erasure": f"IF {ERASABLE} THEN RETURN OLD; END IF; {refuse}",
        "audit_await_sealing": "INSERT INTO audit_unsealed (entry_id) VALUES (NEW.id); RETURN NULL;",
    }
    return [
        *(
            f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$ BEGIN {body} END $$"
            for name, body in functions.items()
        ),
        *(
            f"CREATE TRIGGER {table}_append_only BEFORE UPDATE OR TRUNCATE {'' if table == 'audit_payload' else 'OR DELETE'} "
            f"ON {table} FOR EACH STATEMENT EXECUTE FUNCTION audit_refuse_change()"
            for table in TABLES
        ),
        "CREATE TRIGGER audit_payload_no_delete BEFORE DELETE ON audit_payload FOR EACH ROW EXECUTE FUNCTION audit_allow_erasure()",
        "CREATE TRIGGER audit_entry_awaits_sealing AFTER INSERT ON audit_entry FOR EACH ROW EXECUTE FUNCTION audit_await_sealing()",
    ]


def for_sqlite() -> list[str]:
    refuse = f"BEGIN SELECT RAISE(ABORT, '{MESSAGE}'); END"
    statements = [
        "CREATE TRIGGER audit_entry_awaits_sealing AFTER INSERT ON audit_entry "
        "BEGIN INSERT INTO audit_unsealed (entry_id) VALUES (NEW.id); END"
    ]
    for table, collides in TABLES.items():
        unless = f"WHEN NOT {ERASABLE}" if table == "audit_payload" else ""
        statements += [
            f"CREATE TRIGGER {table}_no_update BEFORE UPDATE ON {table} {refuse}",
            f"CREATE TRIGGER {table}_no_delete BEFORE DELETE ON {table} {unless} {refuse}",
            # INSERT OR REPLACE deletes a row without firing its delete trigger.
            f"CREATE TRIGGER {table}_no_replace BEFORE INSERT ON {table} WHEN EXISTS (SELECT 1 FROM {table} WHERE {collides}) {refuse}",
        ]
    return statements


def install_triggers(apps: Any, schema_editor: Any) -> None:
    for statement in for_postgresql() if schema_editor.connection.vendor == "postgresql" else for_sqlite():
        schema_editor.execute(statement, params=None)


class Migration(migrations.Migration):
    dependencies = [("audit", "0001_initial")]
    operations = [migrations.RunPython(install_triggers)]
