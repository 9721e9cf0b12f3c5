"""Django's SQLite back end, with writers that take turns, and checkpoints that take a writer's turn.

Up to 3.51.2, SQLite can lose commits if one connection checkpoints while another starts its write-ahead log afresh.
Its own checkpoints run after the write lock is given up, so they are off. Ours run while it is held.
"""

import fcntl
import os
import sqlite3
import time
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

from django.db.backends.sqlite3 import base

_PATIENCE_SECONDS = 1
LOG_BYTES = 4 * 2**20  # at which SQLite would checkpoint
_BETWEEN_TRIES_SECONDS = 0.25
_ONE_SMALL_COMMIT = 8192


class DatabaseWrapper(base.DatabaseWrapper):
    _checkpoint_at = 0.0

    def init_connection_state(self) -> None:
        super().init_connection_state()
        # The file is cut back when the log starts afresh, so its size tells when a checkpoint is due.
        self.connection.execute(f"PRAGMA journal_size_limit = {LOG_BYTES}")

    def empty_write_ahead_log(self) -> None:
        """Leaves nothing of earlier commits in the file. It gives up soon if a reader still needs them."""
        give_up_at = time.monotonic() + _BETWEEN_TRIES_SECONDS
        if self.is_in_memory_db():
            return
        self.connection.execute("PRAGMA journal_size_limit = 0")
        try:
            while True:
                self._checkpoint()
                self.connection.execute("PRAGMA user_version = 0")  # any write starts the log afresh
                if self._log_size() < _ONE_SMALL_COMMIT or time.monotonic() > give_up_at:
                    return
                time.sleep(0.01)
        finally:
            self.connection.execute(f"PRAGMA journal_size_limit = {LOG_BYTES}")

    def _checkpoint(self) -> None:
        """On a second connection, since the one that holds the lock may not."""
        with self.wrap_database_errors:
            self.connection.execute("BEGIN IMMEDIATE")
        try:
            # If it fails, as on a full disk, the log only stays longer.
            with suppress(sqlite3.OperationalError), closing(sqlite3.connect(self.settings_dict["NAME"])) as second:
                second.execute("PRAGMA synchronous = FULL")
                second.execute("PRAGMA wal_checkpoint(PASSIVE)")
        finally:
            self.connection.execute("ROLLBACK")

    def _log_size(self) -> int:
        try:
            return Path(f"{self.settings_dict['NAME']}-wal").stat().st_size
        except FileNotFoundError:
            return 0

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
            # While a long read keeps the log from starting afresh, it is not tried at every write.
            if time.monotonic() > self._checkpoint_at and self._log_size() > LOG_BYTES:
                self._checkpoint()
                self._checkpoint_at = time.monotonic() + _BETWEEN_TRIES_SECONDS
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
