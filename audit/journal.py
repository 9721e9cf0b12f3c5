"""Appending to the journal and reading it back."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db import connection, transaction
from django.db.models import QuerySet
from msgspec import Struct

from audit.format import ERASURE, Actor, Draft, entry_text, leaf_hash, payload_text
from audit.models import Entry, Payload


def append(drafts: Sequence[Draft]) -> None:
    """Chain the drafts to their streams. The caller holds a transaction, and each stream's lock."""
    heads: dict[str, Entry | None] = {}
    entries, payloads = [], []
    for draft in drafts:
        head = heads[draft.stream] if draft.stream in heads else _entry_before(draft)
        if head and head.type == ERASURE:
            raise ValueError(f"{draft.stream} is erased, and takes no more entries.")
        payload = payload_text(draft.data)
        entry = Entry(
            stream=draft.stream,
            seq=draft.seq,
            time=draft.time,
            type=draft.type,
            actor_kind=draft.actor.kind,
            actor_name=draft.actor.name,
            agent=draft.agent,
            text=entry_text(draft, leaf_hash(head.text) if head else None, payload),
        )
        heads[draft.stream] = entry
        entries.append(entry)
        payloads.append(Payload(entry=entry, text=payload))
    Entry.objects.bulk_create(entries)
    Payload.objects.bulk_create(payloads)


def erase(stream: str) -> None:
    """Delete the stream's payloads, in the transaction that ends it with `run.erased`. That entry keeps its own."""
    last = Entry.objects.filter(stream=stream).order_by("-seq").first()
    if last is None or last.type != ERASURE:
        raise ValueError(f"{stream} does not end with {ERASURE}.")
    Payload.objects.filter(entry__stream=stream, entry__seq__lt=last.seq).delete()
    if connection.vendor == "sqlite" and all(
        hook[1] is not _empty_write_ahead_log for hook in connection.run_on_commit
    ):
        transaction.on_commit(_empty_write_ahead_log, robust=True)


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


def _entry_before(draft: Draft) -> Entry | None:
    if draft.seq == 1:
        return None
    return Entry.objects.only("type", "text").get(stream=draft.stream, seq=draft.seq - 1)


def _empty_write_ahead_log() -> None:
    """It holds the pages as they were. Writers wait while this waits for readers, so it gives up soon."""
    with connection.cursor() as cursor:
        (usual,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute("PRAGMA busy_timeout = 250")
        try:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual}")
