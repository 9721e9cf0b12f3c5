"""Where each stream has got to. Only the recent ones are in memory, however many there are."""

import sqlite3
from typing import NamedTuple

from audit.verifier.faults import Fault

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
        self._disk = sqlite3.connect("")  # a temporary file, which goes when it is closed
        self._disk.execute("PRAGMA journal_mode=OFF")
        self._disk.execute(f"CREATE TABLE heads (stream PRIMARY KEY, {', '.join(Head._fields)}) WITHOUT ROWID")

    def get(self, stream: str) -> Head | None:
        if head := self._recent.get(stream):
            return head
        row = self._disk.execute("SELECT * FROM heads WHERE stream = ?", [stream]).fetchone()
        return Head(*row[1:]) if row else None

    def put(self, stream: str, head: Head) -> None:
        self._recent[stream] = head
        if len(self._recent) >= _IN_MEMORY:
            self._spill()

    def first_blank(self) -> int | None:
        self._spill()
        first: int | None = self._disk.execute("SELECT min(blank_at) FROM heads").fetchone()[0]
        return first

    def close(self) -> None:
        self._disk.close()

    def _spill(self) -> None:
        rows = ((stream, *head) for stream, head in sorted(self._recent.items()))
        try:
            with self._disk:
                self._disk.executemany("INSERT OR REPLACE INTO heads VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        except sqlite3.OperationalError as error:
            raise Fault(f"The check could not finish, for want of a temporary file: {error}.") from None
        self._recent.clear()
