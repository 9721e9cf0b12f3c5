"""The triggers that keep the log append-only, as `migrations/0002_append_only.py` names them."""

from django.db import connection

from audit.statements import on_postgresql

_TABLES = ("audit_entry", "audit_payload", "audit_identity", "audit_position", "audit_node", "audit_checkpoint")
_IN_SQLITE = "SELECT tbl_name, name FROM sqlite_master WHERE type = 'trigger'"
_IN_POSTGRESQL = """
    SELECT relname, tgname FROM pg_trigger JOIN pg_class ON pg_class.oid = tgrelid
    WHERE tgenabled IN ('O', 'A') AND pg_table_is_visible(tgrelid)"""


def missing() -> list[str]:
    """The names of those that were dropped or disabled."""
    guards = ("append_only",) if on_postgresql() else ("no_update", "no_delete", "no_replace")
    expected = {(table, f"{table}_{guard}") for table in _TABLES for guard in guards}
    expected |= {("audit_payload", "audit_payload_no_delete"), ("audit_entry", "audit_entry_awaits_sealing")}
    with connection.cursor() as cursor:
        cursor.execute(_IN_POSTGRESQL if on_postgresql() else _IN_SQLITE)
        return sorted(name for _, name in expected - set(cursor.fetchall()))
