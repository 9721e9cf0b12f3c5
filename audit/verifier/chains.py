"""Each entry against its payload, and against the entry before it in its stream."""

import re
from collections.abc import Container
from datetime import datetime
from hashlib import sha256
from typing import Any

from audit.verifier.erasures import ENDS, ERASURE, GRANT_ERASURE, Erasures
from audit.verifier.faults import BadEntry, quoted
from audit.verifier.heads import Head, Heads
from audit.verifier.merkle import leaf_hash
from audit.verifier.reading import json_object, utf8

_AGENT = re.compile(r"[^\x00\ud800-\udfff]{1,200}")
_TEXTS = {
    "stream": re.compile(r"[^\x00\ud800-\udfff]{1,1000}"),
    "time": re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|\+00:00)", re.ASCII),
    "type": re.compile(r"\w+(\.\w+)+", re.ASCII),
    "payload_sha256": re.compile(r"[0-9a-f]{64}"),
}


class Chains:
    def __init__(self, *, without_payloads: bool = False) -> None:
        self._without_payloads = without_payloads
        self._blanks = 0
        self._met_payload = False
        self._heads = Heads()
        self._erasures = Erasures()

    def add(
        self, index: int, text: str, payload: str | None, withheld: Container[str] = ()
    ) -> tuple[dict[str, Any], bytes]:
        """Returns the entry's members and its leaf hash. The `withheld` types need no payload."""
        try:
            leaf, entry = leaf_hash(utf8(text)), _entry(text)
        except ValueError as error:
            raise BadEntry(index, f"{error}.") from None
        head = self._heads.get(entry["stream"])
        _check_link(index, entry, head)
        is_erasure = entry["type"] in (ERASURE, GRANT_ERASURE)
        data, blank_at = None, head.blank_at if head and not is_erasure else None
        if payload is not None:
            data, self._met_payload = _data(index, entry, payload), True
        else:
            self._blanks += 1
            if blank_at is None and entry["type"] not in withheld:
                blank_at = index
        self._erasures.add(index, entry, data, head)
        opener, ended = (head.opener, head.ended) if head else (_agent(entry["actor"]), False)
        ended = ended or entry["type"] in ENDS
        self._heads.put(entry["stream"], Head(entry["seq"], leaf, index, opener, ended, is_erasure, blank_at))
        return entry, leaf

    def head(self, stream: str) -> Head | None:
        return self._heads.get(stream)

    def finish(self) -> None:
        if self._left_out or (index := self._heads.first_blank()) is None:
            return
        mixed = " Other entries have theirs, so the file was not made with --without-payloads."
        why = "has no payload, and no later entry of its stream records an erasure."
        raise BadEntry(index, why + mixed if self._without_payloads else why)

    def absences(self) -> list[str]:
        """Sentences on what a log that has passed does not hold."""
        if self._left_out:
            fate = "left out, and so not checked"
        else:
            fate = "erased, as the log records" if self._erasures.count else "withheld, since they tell of other runs"
        blanks = [f"{self._blanks} payloads were {fate}."] if self._blanks else []
        if self._erasures.grants:
            blanks.append(f"Standing grants that were erased: {self._erasures.grants}.")
        return [*blanks, self._erasures.summary()] if self._erasures.count else blanks

    def close(self) -> None:
        self._heads.close()
        self._erasures.close()

    @property
    def _left_out(self) -> bool:
        return self._without_payloads and not self._met_payload


def _agent(actor: dict[str, str]) -> str:
    return actor["name"] if actor["kind"] == "agent" and _AGENT.fullmatch(actor["name"]) else ""


def _entry(text: str) -> dict[str, Any]:
    entry = json_object(text)
    if type(entry.get("v")) is not int or entry["v"] != 1:
        raise ValueError(f"has the version {quoted(entry.get('v'))}, and this verifier knows only 1")
    for name, form in _TEXTS.items():
        if not isinstance(entry.get(name), str) or not form.fullmatch(entry[name]):
            raise ValueError(f"has no valid {name}")
    try:
        datetime.fromisoformat(entry["time"])
    except ValueError:
        raise ValueError("has no valid time") from None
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


def _data(index: int, entry: dict[str, Any], payload: str) -> Any:
    try:
        if sha256(utf8(payload)).hexdigest() != entry["payload_sha256"]:
            raise ValueError("does not match its hash")
        if "salt" not in (members := json_object(payload)):
            raise ValueError("has no salt")
    except ValueError as error:
        raise BadEntry(index, f"has a payload that {error}.") from None
    return members.get("data")
