"""The bytes of an entry and its payload, exactly as they are stored, hashed and exported."""

import hashlib
import secrets
from datetime import UTC, datetime
from typing import Any, Literal

from msgspec import Raw, Struct

from audit import jsontext

VERSION = 1
ERASURES = ("run.erased", "grant.erased")  # the last entry of a stream whose other payloads are gone


class Actor(Struct, frozen=True):
    kind: Literal["person", "agent", "system"]
    name: str


class Draft(Struct, frozen=True):
    """What happened, before the journal chains it to its stream."""

    stream: str
    seq: int
    time: datetime
    type: str
    actor: Actor
    data: Any
    agent: str = ""  # whom the stream is about, for filters; it is no part of the entry's text


class _Payload(Struct):
    salt: str
    data: Raw


def payload_text(data: Any) -> str:
    # The salt keeps an erased payload from being guessed from its hash.
    return jsontext.dumps({"salt": secrets.token_hex(16), "data": data})


def payload_data(text: str, shape: Any = Any) -> Any:
    return jsontext.loads(jsontext.loads(text, _Payload).data, shape)


def entry_text(draft: Draft, prev: str | None, payload: str) -> str:
    return jsontext.dumps(
        {
            "v": VERSION,
            "stream": draft.stream,
            "seq": draft.seq,
            "time": draft.time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            "type": draft.type,
            "actor": draft.actor,
            "prev": prev,
            "payload_sha256": hashlib.sha256(payload.encode()).hexdigest(),
        }
    )


def leaf_hash(entry: str) -> str:
    """The entry's RFC 6962 leaf hash, in hex."""
    return hashlib.sha256(b"\x00" + entry.encode()).hexdigest()
