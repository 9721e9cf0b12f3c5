"""Each entry against its payload, and against the entry before it in its stream."""

import re
from hashlib import sha256
from typing import Any

from audit.verifier.faults import BadEntry, quoted
from audit.verifier.heads import Head, Heads
from audit.verifier.merkle import leaf_hash
from audit.verifier.reading import json_object, utf8

ERASURE = "run.erased"
_TEXTS = {
    "stream": re.compile(r"[^\x00\ud800-\udfff]{1,1000}"),
    "time": re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|\+00:00)", re.ASCII),
    "type": re.compile(r"\w+(\.\w+)+", re.ASCII),
    "payload_sha256": re.compile(r"[0-9a-f]{64}"),
}


class Chains:
    def __init__(self, *, without_payloads: bool = False) -> None:
        self.blanks = 0
        self._without_payloads = without_payloads
        self._heads = Heads()

    def add(self, index: int, text: str, payload: str | None) -> tuple[dict[str, Any], bytes]:
        """Returns the entry's members and its leaf hash."""
        try:
            leaf, entry = leaf_hash(utf8(text)), _entry(text)
        except ValueError as error:
            raise BadEntry(index, f"{error}.") from None
        head = self._heads.get(entry["stream"])
        _check_link(index, entry, head)
        is_erasure = entry["type"] == ERASURE
        blank_at = head.blank_at if head and not is_erasure else None
        if payload is not None:
            _check_payload(index, entry, payload)
        else:
            self.blanks += 1
            if blank_at is None and not self._without_payloads:
                blank_at = index
        self._heads.put(entry["stream"], Head(entry["seq"], leaf, index, is_erasure, blank_at))
        return entry, leaf

    def finish(self) -> None:
        if (index := self._heads.first_blank()) is not None:
            raise BadEntry(index, "has no payload, and no later entry of its stream records an erasure.")

    def close(self) -> None:
        self._heads.close()


def _entry(text: str) -> dict[str, Any]:
    entry = json_object(text)
    if type(entry.get("v")) is not int or entry["v"] != 1:
        raise ValueError(f"has the version {quoted(entry.get('v'))}, and this verifier knows only 1")
    for name, form in _TEXTS.items():
        if not isinstance(entry.get(name), str) or not form.fullmatch(entry[name]):
            raise ValueError(f"has no valid {name}")
    if type(entry.get("seq")) is not int or "prev" not in entry:
        raise ValueError("has no valid seq and prev")
    match entry.get("actor"):
        case {"kind": "person" | "agent" | "system", "name": str()}:
            return entry
    raise ValueError("has no valid actor")


def _check_link(index: int, entry: dict[str, Any], head: Head | None) -> None:
    if head and head.erased:
        raise BadEntry(index, f"follows the erasure of {quoted(entry['stream'])}.")
    if entry["seq"] != (expected := head.seq + 1 if head else 1):
        place = f"number {entry['seq']} of {quoted(entry['stream'])}, where number {expected} belongs"
        raise BadEntry(index, f"is {place}: an entry was removed, added or moved.")
    if head is None and entry["prev"] is not None:
        raise BadEntry(index, "is the first of its stream, yet names an entry before it.")
    if head and entry["prev"] != head.leaf.hex():
        raise BadEntry(head.at, f"does not have the hash that entry {index} gives for it: one of them was changed.")


def _check_payload(index: int, entry: dict[str, Any], payload: str) -> None:
    try:
        if sha256(utf8(payload)).hexdigest() != entry["payload_sha256"]:
            raise ValueError("does not match its hash")
        if "salt" not in json_object(payload):
            raise ValueError("has no salt")
    except ValueError as error:
        raise BadEntry(index, f"has a payload that {error}.") from None
