"""Where each stream has got to. Only the recent ones are in memory, however many there are."""

from typing import NamedTuple

from audit.verifier.scratch import Scratch

_IN_MEMORY = 20_000


class Head(NamedTuple):
    seq: int
    leaf: bytes
    at: int  # the index of the stream's latest entry
    opener: str  # the agent that wrote its first entry, if one did
    ended: bool
    erased: bool
    blank_at: int | None  # the index of the first missing payload that no erasure has yet explained


class Heads:
    def __init__(self) -> None:
        self._recent: dict[str, Head] = {}
        self._disk = Scratch(f"CREATE TABLE heads (stream PRIMARY KEY, {', '.join(Head._fields)}) WITHOUT ROWID")

    def get(self, stream: str) -> Head | None:
        if head := self._recent.get(stream):
            return head
        row = self._disk.run("SELECT * FROM heads WHERE stream = ?", stream)
        return Head(*row[1:]) if row else None

    def put(self, stream: str, head: Head) -> None:
        self._recent[stream] = head
        if len(self._recent) >= _IN_MEMORY:
            self._spill()

    def first_blank(self) -> int | None:
        self._spill()
        first: int | None = self._disk.run("SELECT min(blank_at) FROM heads")[0]
        return first

    def close(self) -> None:
        self._disk.close()

    def _spill(self) -> None:
        rows = ((stream, *head) for stream, head in sorted(self._recent.items()))
        self._disk.run_many("INSERT OR REPLACE INTO heads VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        self._recent.clear()
