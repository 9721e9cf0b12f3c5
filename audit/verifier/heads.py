"""Where each stream has got to. What may outgrow memory is kept in a temporary file."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from audit.verifier.faults import Fault


class Scratch:
    def __init__(self, *schema: str) -> None:
        self._file = sqlite3.connect("", check_same_thread=False)  # any thread may close an abandoned download
        for statement in ("PRAGMA journal_mode=OFF", *schema):
            self.run(statement)

    def run(self, statement: str, *values: str | int | None) -> Any:
        """Returns the first row, if there is one."""
        with _or_fault():
            return self._file.execute(statement, values).fetchone()

    def rows(self, statement: str, *values: str | int) -> Iterator[Any]:
        with _or_fault():
            for row in self._file.execute(statement, values):  # noqa: UP028, since that would close a closed cursor
                yield row

    def run_many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        with _or_fault(), self._file:
            self._file.executemany(statement, rows)

    def close(self) -> None:
        self._file.close()


@contextmanager
def _or_fault() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise Fault(f"The check could not finish, for want of a temporary file: {error}.") from None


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
