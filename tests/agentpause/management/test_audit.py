"""The `audit` command, in processes of its own."""

import json
import os
import pty
import subprocess
import sys

import pytest
from django.core.management import CommandError
from django.db import connection

from tests.agentpause.management.kit import refused, said
from tests.audit.kit import at, b64, parsed, tampered, verify
from tests.support.operator import command
from tests.support.team import SPLIT_REFUND

ERASE = """
from django.db import transaction
from tests.agentpause.management.kit import refused, said
from tests.audit.kit import append, erase
for secret in ("ORD-3300", "ORD-3300" * 5000):
    append("run:a", data={"order": secret})
append("run:b", data={"order": "ORD-4400"})
with transaction.atomic():
    erase("run:a")
import os; os._exit(0)  # as if the portal were still running, for closing the database would tidy it
"""
SNAPSHOT = """
import sqlite3
from django.db import connection
from audit.models import Verification
from audit.rows import snapshot
other = sqlite3.connect(connection.settings_dict["NAME"], timeout=0, isolation_level=None)
with snapshot():
    before = Verification.objects.count()
    other.execute("INSERT INTO audit_verification (problem) VALUES ('')")
    during = Verification.objects.count()
print(before, during, Verification.objects.count(), connection.transaction_mode)
"""


@pytest.mark.slow
def test_a_new_home_gives_a_checkpoint_in_any_locale_and_another_key_cannot_start(own_portal):
    ascii_only = {**own_portal.env, "PYTHONIOENCODING": "ascii", "LC_ALL": "C"}
    note = subprocess.check_output([sys.executable, "-m", "agentpause", "audit", "checkpoint"], env=ascii_only)
    origin, size, _, _, signature = note.decode().splitlines()
    assert (size, signature.startswith(f"— {origin} ")) == ("0", True)

    own_portal.env["AGENTPAUSE_SIGNING_KEY"] = b64(bytes(32))
    for arguments in (["serve", "--port", str(own_portal.port)], ["worker"]):
        done = own_portal.run(*arguments, timeout=120)
        assert (done.returncode, origin in done.stderr, "Copy the file signing-key" in done.stderr) == (1, True, True)


@pytest.mark.one_database
def test_a_file_is_checked_with_no_database_and_makes_no_home(team, own_portal, tmp_path):
    own_portal.env["AGENTPAUSE_DATABASE_URL"] = "mysql://never-read"
    run, key = team.agent.open(), command("audit", "key").strip()
    (tmp_path / "kept").write_text(command("audit", "checkpoint"))
    (tmp_path / "receipt").write_text(command("audit", "receipt", run.id, "--checkpoint", str(tmp_path / "kept")))
    good = own_portal.run("audit", "verify", "--key", key, "receipt", "--checkpoint", "kept", cwd=tmp_path)
    assert (good.returncode, good.stdout[:3], good.stderr) == (0, "OK.", "")

    damaged = command("audit", "export").replace("ORD-3300", "ORD-4400")
    bad = own_portal.run("audit", "verify", "-", "--key", key, input=damaged)
    assert (bad.returncode, bad.stdout, bad.stderr[:15]) == (1, "", "FAILED. Entry 7")
    assert not own_portal.home.exists()


@pytest.mark.one_database
def test_a_receipt_tells_nothing_of_other_runs(team, ledger, tmp_path):
    team.set_rules(SPLIT_REFUND)
    other, run = team.agent.open(), team.agent.open()
    other.act(ledger, "refund", {"order": "A", "amount": 41.0625})
    run.act(ledger, "refund", {"order": "A", "amount": 2}, key="own")
    granted = other.ask("email", key="once", once="agent")
    assert run.ask("email", key="once", once="agent")["verdict"] == "busy"
    other.report("once", granted, "done")
    assert run.ask("email", key="once", once="agent")["verdict"] == "done"

    receipt, whole = command("audit", "receipt", run.id), command("audit", "export")
    assert [(told in whole, told in receipt) for told in (other.id, "43.0625")] == [(True, False)] * 2
    withheld = [json.loads(line["entry"])["type"] for line in parsed(receipt.splitlines())[1:] if not line["payload"]]
    assert withheld == ["step.counted", "once.awaited", "step.deduplicated"]
    assert "3 payloads were withheld" in verify(tmp_path, receipt.encode())


@pytest.mark.one_database
def test_progress_shows_on_a_terminal(db, tmp_path):
    (tmp_path / "export").write_text(command("audit", "export"))
    screen, terminal = pty.openpty()
    arguments = [str(tmp_path / "export"), "--key", command("audit", "key")]
    subprocess.run([sys.executable, "-m", "audit.verifier", *arguments], stderr=terminal, check=True)
    os.close(terminal)
    assert b"Checked 0 lines" in os.read(screen, 1000)
    os.close(screen)


@pytest.mark.one_database
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["receipt", "nothing"], "No such run"),
        (["verify", "export.jsonl"], "needs --key"),
        (["verify", "--checkpoint", "no-such-file"], "Cannot read no-such-file"),
        (["verify", "--checkpoint", ""], "Cannot read"),
        (["verify", "--key", ""], "--key takes"),
        (["verify", "--without-payloads"], "is for a FILE"),
    ],
)
def test_a_mistake_is_named(db, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        command("audit", *arguments)


def test_a_missing_trigger_is_named_unless_an_entry_is_bad(team):
    command("audit", "checkpoint")
    assert command("audit", "verify").startswith("OK")
    disable = ["ALTER TABLE audit_node DISABLE TRIGGER audit_node_append_only"] * (connection.vendor == "postgresql")
    with tampered(*disable), pytest.raises(CommandError, match=r"missing or disabled: .*audit_node_"):
        command("audit", "verify")
    edit = f"UPDATE audit_payload SET text = '{{}}' WHERE entry_id = {at(1)}"
    with tampered(*disable, edit), pytest.raises(CommandError, match="Entry 1 has a payload"):
        command("audit", "verify")


@pytest.mark.one_database
def test_a_damaged_database_file_gets_a_sentence(own_portal):
    own_portal.home.mkdir(parents=True, exist_ok=True)
    (own_portal.home / "agentpause.sqlite3").write_bytes(b"SQLite format 3\x00" + bytes(200))
    done = own_portal.run("audit", "verify")
    assert (done.returncode, done.stderr.count("\n"), "database is damaged" in done.stderr) == (1, 1, True)


@pytest.mark.one_database
@pytest.mark.slow
def test_erased_bytes_leave_sqlites_files(own_portal):
    done = own_portal.run("shell", "-c", ERASE)
    assert done.returncode == 0, done.stderr
    stored = b"".join(path.read_bytes() for path in own_portal.home.iterdir())
    assert (b"ORD-3300" in stored, b"ORD-4400" in stored) == (False, True)


@pytest.mark.one_database
@pytest.mark.slow
def test_a_snapshot_of_sqlite_sees_one_moment_and_holds_up_no_writer(own_portal):
    done = own_portal.run("shell", "--no-imports", "-c", SNAPSHOT)
    assert done.stdout == "0 0 1 IMMEDIATE\n", done.stderr


def test_the_start_of_an_id_names_a_run_erased_or_not_but_erases_none(team):
    run = team.agent.open()
    run.post("finish", outcome="completed")
    start = run.id[:8]
    hold = said("audit", "hold", "place", "--run", start, "--reason", "A case").split()[-1]
    assert f"run:{run.id}" in said("audit", "hold", "list")
    said("audit", "hold", "lift", hold, "--reason", "Closed")
    assert said("audit", "erase", start, "--dry-run") == f"Would erase run {run.id}\n"
    assert run.id in refused(2, "audit", "erase", start)
    assert said("audit", "erase", run.id) == f"Erased run {run.id}\n"
    assert "run.erased" in said("audit", "receipt", start)
