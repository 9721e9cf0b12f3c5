"""An edited, removed or reordered entry fails verification, with many writers at work too."""

import json
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psycopg
import pytest

from audit import sealing
from audit.verifier.faults import Fault
from tests.audit.kit import at, parsed, verify, without_triggers
from tests.support.portal import POSTGRESQL_URL, Portal, eventually
from tests.support.receivers import http_receiver
from tests.support.team import REFUND, Team

WRITERS = 6


@pytest.fixture(scope="module")
def portal(tmp_path_factory):
    portal = Portal(tmp_path_factory.mktemp("evidence"))
    portal.env["AGENTPAUSE_NOTIFY_PRIVATE_ADDRESSES"] = "true"
    yield portal.start()
    portal.close()
    assert "Traceback" not in portal.log


def connect(portal):
    if POSTGRESQL_URL:
        return closing(psycopg.connect(portal.env["AGENTPAUSE_DATABASE_URL"], autocommit=True))
    return closing(sqlite3.connect(portal.home / "agentpause.sqlite3", timeout=60, isolation_level=None))


def count(database, table):
    return database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


@contextmanager
def writers(team):
    """Some have runs of their own, and all write to one more."""
    stop, shared = threading.Event(), team.agent.open()

    def write(number):
        while not stop.is_set():
            run = team.agent.open()
            run.act([], "lookup_order", REFUND)
            shared.post("memos", key=run.id, value=number)
            run.post("finish", outcome="completed")

    with ThreadPoolExecutor(WRITERS) as pool:
        working = [pool.submit(write, number) for number in range(WRITERS)]
        try:
            yield
        finally:
            stop.set()
    for writer in working:
        writer.result()


@pytest.mark.slow
def test_exports_and_the_database_verify_under_many_writers_until_they_are_tampered_with(portal, tmp_path):
    key, kept = portal.command("audit", "key").strip(), tmp_path / "kept"
    with connect(portal) as database:
        with writers(Team(portal)):
            eventually(lambda: count(database, "audit_position") > 40, 120)  # by the worker
            for _ in range(3):
                earlier = portal.command("audit", "checkpoint")
                lines = parsed(portal.command("audit", "export").splitlines())
                assert verify(tmp_path, lines, key, earlier).startswith("OK")
                assert portal.command("audit", "verify", "--checkpoint", str(kept)).startswith("OK")
        eventually(lambda: count(database, "audit_position") == count(database, "audit_entry"))

    edited = {**lines[30], "payload": lines[30]["payload"].replace("salt", "SALT")}
    for tampered in ([edited, lines[31]], [lines[31]], [lines[31], lines[30]]):
        with pytest.raises(Fault, match=r"Entry 30 \(line 31\)"):
            verify(tmp_path, [*lines[:30], *tampered, *lines[32:]], key)


@pytest.mark.slow
@pytest.mark.skipif(not POSTGRESQL_URL, reason="Only on PostgreSQL do ids commit out of order.")
def test_an_entry_that_commits_late_is_sealed_and_appends_do_not_wait_for_the_sealer(portal):
    team = Team(portal)
    slow, quick = team.agent.open(), team.agent.open()
    with connect(portal) as database, connect(portal) as holder, ThreadPoolExecutor() as pool:
        # The slow run's next write stops after its entry has an id, and before it commits.
        holder.execute("SELECT pg_advisory_lock(1)")
        database.execute(
            "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS "
            "$$ BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END $$;"
            "CREATE TRIGGER stall AFTER INSERT ON audit_entry FOR EACH ROW "
            f"WHEN (NEW.stream = 'run:{slow.id}') EXECUTE FUNCTION stall()"
        )
        late = pool.submit(slow.post, "memos", key="late", value=1)
        eventually(lambda: count(database, "pg_locks WHERE NOT granted AND classid = 0 AND objid = 1"))
        quick.post("memos", key="early", value=1)
        portal.command("audit", "checkpoint")
        holder.execute("SELECT pg_advisory_lock(%s, 0), pg_advisory_unlock(1)", [sealing._SEALER_LOCK])
        late.result()
        quick.post("memos", key="while the sealer is held up", value=1)
        assert count(database, "audit_unsealed") == 2
        holder.execute("SELECT pg_advisory_unlock_all()")
        eventually(lambda: count(database, "audit_position") == count(database, "audit_entry"))
        ids = [entry_id for (entry_id,) in database.execute('SELECT entry_id FROM audit_position ORDER BY "index"')]
    assert ids[-2] < ids[-3] < ids[-1]
    assert portal.command("audit", "verify").startswith("OK")


@pytest.mark.slow
def test_the_worker_sends_checkpoints_and_raises_the_alarm_for_an_edited_entry(portal):
    with http_receiver() as receiver, connect(portal) as database:
        portal.apply(json.dumps({"audit": {"notify": [receiver.destination], "verify_every": 1}}))
        assert eventually(receiver.verified)[0]["type"] == "log.checkpointed"

        without_triggers(database.execute, "postgresql" if POSTGRESQL_URL else "sqlite")
        database.execute(f"UPDATE audit_entry SET text = replace(text, 'command', 'someone') WHERE id = {at(0)}")

        def alarms():
            return [
                sent["data"]["message"] for sent in receiver.verified() if sent["type"] == "log.verification_failed"
            ]

        # A verification that was under way may first report the dropped triggers.
        assert eventually(lambda: any(message.startswith("Entry 0 ") for message in alarms()), 120)
    done = portal.run("audit", "verify")
    assert (done.returncode, "FAILED. Entry 0 " in done.stderr) == (1, True)
