"""Appending to the journal and reading it back."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from msgspec import Struct

from audit.format import Actor, Draft, entry_text, leaf_hash, payload_text
from audit.models import Entry, Payload


def append(drafts: Sequence[Draft]) -> None:
    """Chain the drafts to their streams. The caller holds a transaction, and each stream's lock."""
    heads: dict[str, str | None] = {}
    entries, payloads = [], []
    for draft in drafts:
        prev = heads[draft.stream] if draft.stream in heads else _hash_before(draft)
        payload = payload_text(draft.data)
        entry = Entry(
            stream=draft.stream,
            seq=draft.seq,
            time=draft.time,
            type=draft.type,
            actor_kind=draft.actor.kind,
            actor_name=draft.actor.name,
            agent=draft.agent,
            text=entry_text(draft, prev, payload),
        )
        heads[draft.stream] = leaf_hash(entry.text)
        entries.append(entry)
        payloads.append(Payload(entry=entry, text=payload))
    Entry.objects.bulk_create(entries)
    Payload.objects.bulk_create(payloads)


class Line(Struct):
    """An entry as the API and the sockets give it."""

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


def _hash_before(draft: Draft) -> str | None:
    if draft.seq == 1:
        return None
    return leaf_hash(Entry.objects.values_list("text", flat=True).get(stream=draft.stream, seq=draft.seq - 1))
