"""Writers to one SQLite file take turns."""

import threading

import pytest
from django.db import connection

from agentpause.sqlite.base import DatabaseWrapper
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
