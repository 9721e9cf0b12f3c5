"""The `audit` command, in processes of its own."""

import os
import pty
import subprocess
import sys

import pytest
from django.core.management import CommandError

from tests.audit.kit import b64
from tests.support.operator import command

ERASE = """
from django.db import transaction
from tests.audit.kit import append, erase
for secret in ("ORD-3300", "ORD-3300" * 5000):
    append("run:a", data={"order": secret})
append("run:b", data={"order": "ORD-4400"})
with transaction.atomic():
    erase("run:a")
import os; os._exit(0)  # as if the portal were still running, for closing the database would tidy it
"""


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


@pytest.mark.one_database
def test_erased_bytes_leave_sqlites_files(own_portal):
    done = own_portal.run("shell", "-c", ERASE)
    assert done.returncode == 0, done.stderr
    stored = b"".join(path.read_bytes() for path in own_portal.home.iterdir())
    assert (b"ORD-3300" in stored, b"ORD-4400" in stored) == (False, True)
