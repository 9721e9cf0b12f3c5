"""Django's SQLite back end, with writers that take turns."""

import fcntl
import os
from pathlib import Path

from django.db.backends.sqlite3 import base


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
        turnstile = os.open(Path(self.settings_dict["NAME"]).parent, os.O_RDONLY)
        try:
            fcntl.flock(turnstile, fcntl.LOCK_EX)
            begin()
        finally:
            os.close(turnstile)
