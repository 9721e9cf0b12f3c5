"""`backup` and `restore`. On PostgreSQL, a move goes from SQLite to it and back."""

import base64
import gzip
import json
import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from types import SimpleNamespace

import pytest
from django.core.management import CommandError

from tests.support.api import Caller, Run
from tests.support.backups import ODD, lines_of, sealed, tables_in
from tests.support.operator import command
from tests.support.portal import Portal, eventually
from tests.support.receivers import SECRET
from tests.support.team import Team

OTHER_KEY = base64.b64encode(bytes(32)).decode()
AGENTPAUSE = [sys.executable, "-m", "agentpause"]
LATER = """
from django.db import migrations, models

def copy(apps, schema_editor):
    Note = apps.get_model("later", "Note")
    Note.objects.bulk_create(Note(run=run) for run in apps.get_model("approvals", "Run").objects.all())

class Migration(migrations.Migration):
    dependencies = [("approvals", "0001_initial")]
    operations = [
        migrations.CreateModel("Note", [
            ("id", models.AutoField(primary_key=True)), ("run", models.ForeignKey("approvals.Run", models.PROTECT)),
        ]),
        migrations.RunPython(copy),
    ]
"""
STILL_LATER = """
from django.db import migrations, models

class Migration(migrations.Migration):
    dependencies = [("later", "0001_initial")]
    operations = [migrations.AddField("Note", "text", models.TextField(default="new"))]
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A running portal, and a backup of it that was made while two agents wrote."""
    folder = tmp_path_factory.mktemp("source")
    portal = Portal(folder, "--no-worker").start()
    team, done, stop = Team(portal), [], Event()
    run, erased = team.agent.open(input=ODD), team.agent.open()
    run.act([], "lookup", ODD)
    erased.post("finish", outcome="completed")
    portal.command("audit", "erase", erased.id)
    portal.command("invite", team.admin.name)
    assert team.owner.token
    export = portal.command("audit", "export")

    def work():
        busy = team.agent.open()
        while not stop.wait(0.05):
            busy.act(done, "email", key=f"email-{len(busy.steps())}")

    with ThreadPoolExecutor() as pool:
        working = [pool.submit(work) for _ in range(2)]
        try:
            before = eventually(lambda: len(done))
            made = portal.run("backup", str(folder / "portal.backup"), "--with-key")
        finally:
            stop.set()
    assert ([agent.result() for agent in working], made.stderr) == ([None, None], "")
    key = (portal.home / "signing-key").read_text().strip()
    yield SimpleNamespace(
        portal=portal, team=team, run=run, export=export, before=before, key=key, file=folder / "portal.backup"
    )
    portal.close()


@pytest.fixture
def new_portal(tmp_path_factory):
    made = []

    def make(**env):
        made.append(Portal(tmp_path_factory.mktemp("new"), "--no-worker"))
        made[-1].env.update(env)
        return made[-1]

    yield make
    for portal in made:
        portal.close()


def entries(export):
    return export.rpartition('{"checkpoint"')[0]


def succeeds(portal, *arguments):
    done = portal.run(*arguments)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def refusal(done):
    assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
    return done.stderr


def test_a_backup_is_private_and_holds_what_was_acknowledged_but_no_session_or_task(source):
    tables = tables_in(source.file)
    assert stat.S_IMODE(source.file.stat().st_mode) == 0o600
    assert sum(step["key"].startswith("email") for step in tables["approvals_step"]) >= source.before
    assert not [name for name in tables if name.startswith("django_") or "cache" in name]
    assert (source.portal.home / "secret-key").read_bytes() not in gzip.decompress(source.file.read_bytes())


@pytest.mark.slow
def test_agents_write_while_a_backup_is_half_made_and_it_shows_none_of_that(source, new_portal, tmp_path):
    run = source.team.agent.open()
    run.post("memos", key="large", value=os.urandom(400_000).hex())  # more than a pipe holds
    with subprocess.Popen([*AGENTPAUSE, "backup", "-"], env=source.portal.env, stdout=subprocess.PIPE) as backup:
        start = backup.stdout.read(20_000)
        assert (run.act([], "meanwhile")["verdict"], backup.poll()) == ("go", None)
        whole = start + backup.stdout.read()
    assert (backup.returncode, b"meanwhile" in gzip.decompress(whole)) == (0, False)
    piped = subprocess.run([*AGENTPAUSE, "restore", "-"], env=new_portal().env, input=whole, capture_output=True)
    assert b"Its log verifies" in piped.stdout, piped.stderr


def test_a_backup_that_cannot_be_written_to_its_end_says_so(source):
    source.team.agent.open().post("memos", key="large", value=os.urandom(400_000).hex())
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*AGENTPAUSE, "backup", "-"], env=source.portal.env, **pipes) as backup:
        backup.stdout.read(20_000)
        backup.stdout.close()
        assert backup.stderr.read() == b"agentpause: Cannot write -: Broken pipe. No backup was made.\n"
    assert backup.returncode == 1


@pytest.mark.slow
def test_a_move_to_sqlite_and_back_keeps_every_row_and_every_byte_of_the_log(source, new_portal, tmp_path):
    file, export, first = source.file, source.export, tables_in(source.file)
    for portal in (new_portal(AGENTPAUSE_DATABASE_URL=""), new_portal()):
        assert "Every agent is paused" in succeeds(portal, "restore", str(file), "--move")
        before, export = export, portal.command("audit", "export")
        assert export.startswith(entries(before))
        file = portal.home.parent / "moved.backup"
        portal.command("backup", str(file), "--with-key")
    last = tables_in(file)
    changed = {name for name, rows in first.items() if any(row not in last[name] for row in rows)}
    assert changed == {"approvals_portal", "approvals_run", "audit_unsealed"}  # paused, and sealed
    assert all(text in export for text in (r"a\\u0000b", str(ODD["big"]), r"\ud834\udd1e", '"payload": null'))
    assert stat.S_IMODE((portal.home / "signing-key").stat().st_mode) == 0o600

    portal.start()
    admin, agent = (Caller(portal.send, "", who.token) for who in (source.team.admin, source.team.agent))
    admin.post("/resume", reason="Moved", seq=admin.get("/pause")["seq"])
    assert json.dumps(Run(agent, source.run.id).ask("lookup", ODD)["args"]) == json.dumps(ODD)
    assert agent.open().act([], "email")["verdict"] == "go"  # each table's next id is free
    assert portal.command("audit", "verify").startswith("OK.")


@pytest.mark.slow
def test_what_a_restore_forgets(source, new_portal, tmp_path):
    """The limits that docs/operators/backup.md gives."""
    old, forgotten = Run(source.team.agent, source.run.id), source.team.agent.open("ticket-9")
    first = [run.act([], "ship", key=run.id, once="agent") for run in (old, forgotten)]
    (kept := tmp_path / "kept").write_text(source.portal.command("audit", "checkpoint"), "utf-8")
    portal = new_portal()
    assert "may have run since asks a person" in succeeds(portal, "restore", str(source.file))

    portal.start()
    admin, agent = (Caller(portal.send, "", who.token) for who in (source.team.admin, source.team.agent))
    agent.get(f"/runs/{forgotten.id}", 404)
    assert Run(agent, old.id).report(old.id, first[0], expect=409)["code"] == "not_granted"
    admin.post("/resume", reason="Checked", seq=admin.get("/pause")["seq"])
    Caller(portal.send, "", source.team.owner.token).decide(
        Run(agent, old.id).ask("ship", key=old.id, once="agent"), "approve"
    )
    again = Run(agent, old.id).ask("ship", key=old.id, once="agent")
    assert (again["verdict"], again["idempotency_key"]) == ("go", first[0]["idempotency_key"])
    assert agent.open("ticket-9").ask("ship", key=forgotten.id, once="agent")["verdict"] == "wait"
    assert "rolled back" in refusal(portal.run("audit", "verify", "--checkpoint", str(kept)))
    portal.command("backup", str(after := tmp_path / "after.backup"))
    assert [len(tables_in(file)["signin_link"]) for file in (source.file, after)] == [1, 0]


@pytest.mark.slow
def test_a_later_release_migrates_a_backup_and_an_earlier_one_refuses_what_it_makes(source, new_portal, tmp_path):
    (migrations := tmp_path / "later" / "migrations").mkdir(parents=True)
    for name, text in {"__init__": "", "0001_initial": LATER, "0002_text": STILL_LATER}.items():
        (migrations / f"{name}.py").write_text(text)
    (tmp_path / "next.py").write_text("from tests.support.settings import *\nINSTALLED_APPS += ['later']")
    earlier = new_portal()
    later = new_portal(DJANGO_SETTINGS_MODULE="next", PYTHONPATH=f"{tmp_path}:{earlier.env['PYTHONPATH']}")
    succeeds(later, "restore", str(source.file))
    succeeds(later, "backup", str(file := tmp_path / "later.backup"))
    notes, runs = tables_in(file)["later_note"], tables_in(source.file)["approvals_run"]
    assert {(note["run_id"], note["text"]) for note in notes} == {(run["id"], "new") for run in runs}
    with pytest.raises(CommandError, match=r"A newer release made this backup.*later\.0002_text"):
        command("restore", str(file))
    later.env["DJANGO_SETTINGS_MODULE"] = earlier.env["DJANGO_SETTINGS_MODULE"]
    assert "A newer release has migrated this database" in refusal(later.run("backup", str(file)))


@pytest.mark.slow
def test_a_restore_that_fails_late_leaves_nothing_and_one_that_works_is_not_overwritten(source, new_portal, tmp_path):
    portal, file = new_portal(), tmp_path / "bad.backup"
    text = json.dumps(lines_of(source.file)[:-1])
    for before, after, cause in [
        ("Refund ORD-3300", "Refund ORD-3301", "The log in the backup does not verify"),
        ('"actor_kind"', '"actor_sort"', "audit_entry differs in actor_kind, actor_sort"),
    ]:
        file.write_bytes(sealed(json.loads(text.replace(before, after)), source.key))
        assert cause in refusal(portal.run("restore", str(file)))
    assert not (portal.home / "signing-key").exists()
    succeeds(portal, "restore", str(source.file))
    assert "This database is not empty" in refusal(portal.run("restore", str(source.file)))


ENROL = """
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP
person = Person.objects.get(username="%s")
TOTP.activate(person, "TOTPSECRETTOTPSECRETTOTPSECRETAA")
other = Person.objects.get(username=person.username.replace("owner", "backup"))
other.authenticator_set.create(type="webauthn", data={"name": "Work laptop"})
print(RecoveryCodes.activate(person).instance.data["seed"][:5])
"""


@pytest.mark.slow
def test_a_backup_gives_its_reader_no_secret_and_restores_whole_without_the_key(new_portal, tmp_path):
    first, second = new_portal().start(), new_portal()
    team = Team(first)
    team.configure(notify=[{"webhook": "https://example.com/hook-path", "secret": SECRET}])
    team.password_for("owner")
    assert succeeds(first, "shell", "-v0", "-c", ENROL % team.name("owner")) == "gAAAA\n"
    run = team.agent.open(input=ODD)
    old_key, export = first.command("audit", "key").strip(), first.command("audit", "export")
    (kept := tmp_path / "kept").write_text(first.command("audit", "checkpoint"), "utf-8")
    file = tmp_path / "backup"
    assert f"Keep a copy of {first.home / 'signing-key'}" in first.command("backup", str(file))
    secrets = [(first.home / "signing-key").read_text().strip(), "hook-path", SECRET, "TOTPSECRET"]
    assert [secret for secret in secrets if secret in gzip.decompress(file.read_bytes()).decode()] == []

    said = succeeds(second, "restore", str(file))
    new_key = second.command("audit", "key").strip()
    assert (new_key != old_key, new_key in said) == (True, True)
    assert ("Webhook to example.com" in said, f"agentpause invite {team.name('owner')}" in said) == (True, True)
    (later := tmp_path / "later").write_text(second.command("audit", "export"))
    assert (later.read_text().startswith(entries(export)), "log.key_replaced" in later.read_text()) == (True, True)
    for checked in ((), (str(later), "--key", new_key)):
        verdict = second.command("audit", "verify", *checked, "--checkpoint", str(kept), "--checkpoint-key", old_key)
        assert "extends the kept checkpoint" in verdict
    passkeys = succeeds(second, "shell", "-v0", "-c", "print(*Authenticator.objects.all())")
    assert passkeys == "Work laptop\n"
    assert "/admin/login/link/" in second.command("invite", team.name("owner"))
    assert Caller(second.start().send, "", team.agent.token).get(f"/runs/{run.id}")["input"] == ODD


@pytest.mark.one_database
class TestRefusals:
    @pytest.fixture(autouse=True)
    def _new_home(self, settings, tmp_path):
        settings.AGENTPAUSE_HOME = tmp_path

    @pytest.mark.parametrize(
        ("spoil", "cause"),
        [
            (lambda packed, text: b"", "not a file that `agentpause backup` made"),
            (lambda packed, text: b"SQLite format 3\x00\xff" * 200_000, "not a file that"),
            (lambda packed, text: b'{"index": 0, "entry": "{}"}\n', "not a file that"),
            (lambda packed, text: b"[" * 100_000, "not a file that"),
            (lambda packed, text: packed[:5], "damaged"),
            (lambda packed, text: packed[: len(packed) // 2], "damaged"),
            (lambda packed, text: packed[:-1], "damaged"),
            (lambda packed, text: packed[:3000] + bytes([packed[3000] ^ 1]) + packed[3001:], "damaged"),
            (lambda packed, text: packed + packed, "damaged"),
            (lambda packed, text: text.partition(b"\n")[0], "damaged"),
            (lambda packed, text: text.rpartition(b'{"sha256"')[0], "damaged"),
            (lambda packed, text: text.replace(b"ORD-3300", b"ORD-3301"), "damaged"),
            (lambda packed, text: b'{"agentpause_backup": 2}\n', "A newer release made this backup, in format 2"),
        ],
    )
    def test_a_file_that_is_not_a_whole_backup(self, source, tmp_path, spoil, cause):
        packed = source.file.read_bytes()
        (file := tmp_path / "spoilt").write_bytes(spoil(packed, gzip.decompress(packed)))
        with pytest.raises(CommandError, match=f"{cause}.* Nothing was restored"):
            command("restore", str(file))

    @pytest.mark.parametrize("name", ["absent", "."])
    def test_a_file_that_cannot_be_read(self, tmp_path, name):
        with pytest.raises(CommandError, match="Cannot read"):
            command("restore", str(tmp_path / name))

    def test_another_key(self, source, settings):
        settings.AGENTPAUSE_SIGNING_KEY = OTHER_KEY
        with pytest.raises(CommandError, match="the key in AGENTPAUSE_SIGNING_KEY is another"):
            command("restore", str(source.file))

    def test_a_backup_lacks_its_key_and_nobody_else_can_change_it(self, source, settings, tmp_path):
        source.portal.command("backup", str(file := tmp_path / "keyless"))
        assert source.key.encode() not in gzip.decompress(file.read_bytes())
        settings.AGENTPAUSE_SIGNING_KEY = source.key
        file.write_bytes(sealed(lines_of(file)[:-1], OTHER_KEY))
        with pytest.raises(CommandError, match="signature is wrong"):
            command("restore", str(file))

    def test_a_key_from_the_environment_is_never_written(self, db, settings, tmp_path):
        settings.AGENTPAUSE_SIGNING_KEY = OTHER_KEY
        assert "Keep a copy of AGENTPAUSE_SIGNING_KEY" in command("backup", str(tmp_path / "file"), "--with-key")
        assert lines_of(tmp_path / "file")[0]["signing_key"] is None

    @pytest.mark.parametrize(
        ("name", "cause"), [("signing-key", "is not a backup"), (".", "is not a backup"), ("no/such", "Cannot write")]
    )
    def test_a_place_that_is_not_for_a_backup(self, db, tmp_path, name, cause):
        (tmp_path / "signing-key").write_text(OTHER_KEY)
        with pytest.raises(CommandError, match=cause):
            command("backup", str(tmp_path / name))
        assert (tmp_path / "signing-key").read_text() == OTHER_KEY

    @pytest.mark.slow
    def test_a_backup_that_fails_leaves_the_last_one(self, source, new_portal, db, tmp_path, monkeypatch):
        (folder := tmp_path / "backups").mkdir()
        (file := folder / "nightly").write_bytes(source.file.read_bytes())
        assert "There is no portal to back up" in refusal(new_portal().run("backup", str(file)))
        monkeypatch.setattr("agentpause.backup.tables.describe", lambda model: signal.raise_signal(signal.SIGTERM))
        with pytest.raises(CommandError, match="Interrupted"):
            command("backup", str(file))
        assert [kept.read_bytes() for kept in folder.iterdir()] == [source.file.read_bytes()]
