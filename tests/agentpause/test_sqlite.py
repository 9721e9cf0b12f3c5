"""Writers to one SQLite file take turns."""

import sqlite3
import threading
from contextlib import closing, suppress

import pytest
from django.db import connection

from agentpause.sqlite.base import LOG_BYTES, DatabaseWrapper
from tests.support.portal import eventually

pytestmark = pytest.mark.one_database


def test_a_writer_that_never_rests_lets_a_waiting_one_in(tmp_path, django_db_blocker):
    busy_commits, done = [], threading.Event()

    def connect():
        return DatabaseWrapper({**connection.settings_dict, "NAME": tmp_path / "turns.sqlite3"})

    def write(database, while_holding=lambda: None):
        database.ensure_connection()
        database._start_transaction_under_autocommit()
        while_holding()
        database.connection.execute("COMMIT")

    def stay_busy():
        busy = connect()
        while not done.is_set():
            write(busy, lambda: busy_commits.append(done.wait(0.05)))
        busy.close()

    with django_db_blocker.unblock():
        waiting = connect()
        write(waiting)
        thread = threading.Thread(target=stay_busy)
        thread.start()
        try:
            # Without turns, it would wait its 20 seconds and fail, unless it happened on the gap between two commits.
            for _ in range(10):
                before = len(busy_commits)
                eventually(lambda before=before: len(busy_commits) > before)
                write(waiting)
        finally:
            done.set()
            thread.join()
            waiting.close()
    assert len(busy_commits) >= 10


def test_every_checkpoint_is_made_while_no_other_connection_can_write(tmp_path, django_db_blocker, monkeypatch):
    file, connect, could_write = tmp_path / "log.sqlite3", sqlite3.connect, []

    def try_to_write(statement):
        if "wal_checkpoint" in statement:
            with closing(connect(file, timeout=0)) as rival, suppress(sqlite3.OperationalError):
                could_write.append(False)
                rival.execute("BEGIN IMMEDIATE")
                could_write[-1] = True

    def traced(*arguments, **options):
        (opened := connect(*arguments, **options)).set_trace_callback(try_to_write)
        return opened

    monkeypatch.setattr(sqlite3, "connect", traced)
    monkeypatch.setattr("agentpause.sqlite.base._BETWEEN_TRIES_SECONDS", 0)
    with django_db_blocker.unblock(), closing(DatabaseWrapper({**connection.settings_dict, "NAME": file})) as database:
        database.ensure_connection()
        database.connection.set_trace_callback(try_to_write)
        run, log = database.connection.execute, tmp_path / "log.sqlite3-wal"
        run("CREATE TABLE rows (bytes)")
        for _ in range(30):
            database._start_transaction_under_autocommit()
            run("INSERT INTO rows VALUES (randomblob(1000000))")
            run("COMMIT")
            assert log.stat().st_size < 2 * LOG_BYTES
        database.empty_write_ahead_log()
        assert (run("PRAGMA wal_autocheckpoint").fetchone(), run("SELECT count(*) FROM rows").fetchone()) == (
            (0,),
            (30,),
        )
        assert log.stat().st_size < 8192
    assert (len(could_write) > 5, any(could_write)) == (True, False)
