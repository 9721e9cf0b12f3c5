"""Django's SQLite back end, with writers that take turns."""

import fcntl
import os
import time
from functools import cache
from pathlib import Path

from django.db.backends.sqlite3 import base

_PATIENCE_SECONDS = 1


class DatabaseWrapper(base.DatabaseWrapper):
    def _start_transaction_under_autocommit(self) -> None:
        """SQLite's waiting writers only poll, so a busy process could keep the others out.

        A writer therefore holds a lock on the database's folder until its transaction has begun. Whoever has
        just committed must queue for that lock, behind the one that waits.
        """
        begin = super()._start_transaction_under_autocommit  # type: ignore[misc]
        if self.is_in_memory_db():
            begin()
            return
        turnstile = os.open(_folder_of(self.settings_dict["NAME"]), os.O_RDONLY)
        try:
            _queue_at(turnstile)
            begin()
        finally:
            os.close(turnstile)


@cache
def _folder_of(file: str | Path) -> str:
    return str(Path(file).parent)


def _queue_at(turnstile: int) -> None:
    """The lock is only for fairness, so a process that is frozen with it is not waited for."""
    give_up_at = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < give_up_at:
        try:
            fcntl.flock(turnstile, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.001)
            continue
        except OSError:
            pass  # some file systems cannot lock a folder
        return
