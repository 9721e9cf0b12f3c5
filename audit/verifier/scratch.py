"""Tables in a temporary file, for what may outgrow memory. The file goes when it is closed."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from audit.verifier.faults import Fault


class Scratch:
    def __init__(self, *schema: str) -> None:
        self._file = sqlite3.connect("")
        for statement in ("PRAGMA journal_mode=OFF", *schema):
            self.run(statement)

    def run(self, statement: str, *values: str | int) -> Any:
        """Returns the first row, if there is one."""
        with _or_fault():
            return self._file.execute(statement, values).fetchone()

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
