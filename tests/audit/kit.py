"""Logs to check, and ways to damage them."""

import base64
import hashlib
import json
from contextlib import contextmanager

import pytest
from django.db import IntegrityError, connection, transaction
from django.utils import timezone

from audit import journal, keys
from audit.format import Actor, Draft
from audit.models import Entry
from audit.verifier.command import verify_file

AWKWARD = {"text": "Größe 日本語 \u2028\x85\r\n\x00 😀", "big": 10**3000}


def append(stream, type="thing.happened", data=None):
    seq = Entry.objects.filter(stream=stream).count() + 1
    journal.append([Draft(stream, seq, timezone.now(), type, Actor("agent", "bot"), data or {"amount": seq})])


def erase(stream):
    append(stream, "run.finished")
    append(stream, "run.erased")
    journal.erase(stream)


def verify(directory, content, key=None, kept=None, **options):
    """`content` is bytes, or lines as bytes or as JSON values."""
    if not isinstance(content, bytes):
        content = b"".join(line if isinstance(line, bytes) else f"{json.dumps(line)}\n".encode() for line in content)
    (directory / "evidence").write_bytes(content)
    if kept is not None:
        (directory / "kept").write_bytes(kept if isinstance(kept, bytes) else kept.encode())
        options["checkpoint"] = str(directory / "kept")
    return verify_file(str(directory / "evidence"), key or keys.first(), **options)


def parsed(lines):
    return [json.loads(line) for line in lines]


def resigned(lines):
    """What the key's holder could make of an export's entries."""
    entries = [{**line, "index": index} for index, line in enumerate(line for line in lines if "entry" in line)]
    root = naive_root([line["entry"].encode() for line in entries])
    return [*entries, {"checkpoint": keys.signer().checkpoint(len(entries), root)}]


def without_triggers(execute, vendor):
    """What whoever owns the database can do."""
    if vendor == "postgresql":
        execute("SET session_replication_role = replica")
        return
    for (name,) in execute("SELECT name FROM sqlite_master WHERE type = 'trigger' AND name LIKE '%_no_%'").fetchall():
        execute(f"DROP TRIGGER {name}")


@contextmanager
def tampered(*statements):
    with transaction.atomic(), connection.cursor() as cursor:
        without_triggers(cursor.execute, connection.vendor)
        for statement in statements:
            cursor.execute(statement)
        if connection.vendor == "postgresql":
            cursor.execute("RESET session_replication_role")
        yield
        transaction.set_rollback(True)


def at(index):
    """SQL for the id of the entry at this index."""
    return f'(SELECT entry_id FROM audit_position WHERE "index" = {index})'


def b64(data):
    return base64.b64encode(data).decode()


# RFC 6962, section 2.1, as it is written


def naive_root(entries):
    if len(entries) < 2:
        return hashlib.sha256(b"".join(b"\x00" + entry for entry in entries)).digest()
    k = _split(entries)
    return hashlib.sha256(b"\x01" + naive_root(entries[:k]) + naive_root(entries[k:])).digest()


def naive_path(m, entries):
    if len(entries) == 1:
        return []
    k = _split(entries)
    if m < k:
        return [*naive_path(m, entries[:k]), naive_root(entries[k:])]
    return [*naive_path(m - k, entries[k:]), naive_root(entries[:k])]


def naive_consistency(m, entries, complete=True):
    if m == len(entries):
        return [] if complete else [naive_root(entries)]
    k = _split(entries)
    if m <= k:
        return [*naive_consistency(m, entries[:k], complete), naive_root(entries[k:])]
    return [*naive_consistency(m - k, entries[k:], False), naive_root(entries[:k])]


def _split(entries):
    k = 1
    while 2 * k < len(entries):
        k *= 2
    return k


def assert_append_only(model, assignment):
    table = model._meta.db_table
    statements = [f"UPDATE {table} SET {assignment}", f"DELETE FROM {table}"]
    if connection.vendor == "sqlite":
        statements.append(f"INSERT OR REPLACE INTO {table} SELECT * FROM {table}")
    else:
        statements.append(f"SET CONSTRAINTS ALL IMMEDIATE; TRUNCATE {table} CASCADE")
    for statement in statements:
        with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
            connection.cursor().execute(statement)


def edit(lines, index, member, old, new):
    assert old in lines[index][member]
    lines[index][member] = lines[index][member].replace(old, new)
