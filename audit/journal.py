"""Appending to the journal and reading it back."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from django.db import connection, transaction
from django.db.models import QuerySet
from msgspec import Struct

from audit import statements
from audit.format import ERASURES, Actor, Draft, entry_text, leaf_hash, payload_text
from audit.models import Entry, Payload

_INSERT_ENTRY = """INSERT INTO audit_entry (stream, seq, time, type, actor_kind, actor_name, agent, text)
    VALUES (%s, %s, %s, %s, %s, %s, %s, %s)"""
_INSERT_BOTH = f"""WITH entry AS ({_INSERT_ENTRY} RETURNING id)
    INSERT INTO audit_payload (entry_id, text) SELECT id, %s FROM entry"""
_INSERT_PAYLOAD = "INSERT INTO audit_payload (entry_id, text) VALUES (last_insert_rowid(), %s)"


def append(drafts: Sequence[Draft], known: Iterable[statements.Row] = ()) -> None:
    """Chain the drafts to their streams. The caller holds a transaction and each stream's lock.

    `known` are rows of `last_entry` that the caller has already, which saves asking for them.
    """
    entries = {(stream, seq): entry for stream, seq, *entry in known}
    for draft in drafts:
        prev = None
        if draft.seq > 1:
            type_before, text_before = entries.pop((draft.stream, draft.seq - 1), None) or _entry_before(draft)
            if type_before in ERASURES:
                raise ValueError(f"{draft.stream} is erased, and takes no more entries.")
            prev = leaf_hash(text_before)
        payload = payload_text(draft.data)
        text = entry_text(draft, prev, payload)
        entries[draft.stream, draft.seq] = [draft.type, text]
        entry = draft.stream, draft.seq, draft.time, draft.type, draft.actor.kind, draft.actor.name, draft.agent, text
        if statements.on_postgresql():
            statements.run(_INSERT_BOTH, *entry, payload)
        else:
            statements.run(_INSERT_ENTRY, *entry)
            statements.run(_INSERT_PAYLOAD, payload)


def erase(stream: str) -> None:
    """Delete the stream's payloads, in the transaction that ends it with its erasure. That entry keeps its own."""
    last = Entry.objects.filter(stream=stream).order_by("-seq").first()
    if last is None or last.type not in ERASURES:
        raise ValueError(f"{stream} does not end with its erasure.")
    Payload.objects.filter(entry__stream=stream, entry__seq__lt=last.seq).delete()
    # SQLite's write-ahead log holds the pages as they were.
    empty_log = getattr(connection, "empty_write_ahead_log", None)
    if empty_log and all(hook[1] != empty_log for hook in connection.run_on_commit):
        transaction.on_commit(empty_log, robust=True)


class Line(Struct):
    """An entry as the API and the sockets give it. `data` is null once it is erased."""

    seq: int
    time: datetime
    type: str
    actor: Actor
    data: Any

    @classmethod
    def of(cls, entry: Entry) -> "Line":
        return cls(entry.seq, entry.time, entry.type, entry.actor, entry.data)


def read(stream: str, after: int = 0) -> QuerySet[Entry]:
    return Entry.objects.filter(stream=stream, seq__gt=after).select_related("payload").order_by("seq")


@statements.Prepared
def last_entry(stream: str) -> QuerySet[Entry, Any]:
    return Entry.objects.filter(stream=stream).order_by("-seq").values_list("stream", "seq", "type", "text")[:1]


@statements.Prepared
def _entry_at(stream: str, seq: int) -> QuerySet[Entry, Any]:
    return Entry.objects.filter(stream=stream, seq=seq).values_list("type", "text")


def _entry_before(draft: Draft) -> statements.Row:
    for found in _entry_at(draft.stream, draft.seq - 1):
        return found
    raise Entry.DoesNotExist(f"{draft.stream} has no entry {draft.seq - 1}.")
