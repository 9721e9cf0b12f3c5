import base64

import pytest
from django.core.management import CommandError
from django.utils import timezone

from approvals import tasks
from audit import export, sealing, stamping
from audit.models import Checkpoint, Stamp
from audit.verifier.faults import Fault
from tests.approvals.admin.visitor import Visitor
from tests.approvals.commands.auditing.kit import Pack
from tests.audit.kit import edit, parsed, resigned, verify
from tests.support import in_process
from tests.support.authority import time_stamp_authority
from tests.support.operator import apply, command
from tests.support.portal import free_port
from tests.support.receivers import SECRET, http_receiver
from tests.support.team import Team

pytestmark = pytest.mark.needs("openssl")
DAY = 86400


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with time_stamp_authority(tmp_path_factory.mktemp("authority")) as authority:
        yield authority


@pytest.fixture
def authority(running, settings):
    settings.AGENTPAUSE_TIMESTAMP_URL, running.answer = running.url, None
    return running


def stamp():
    sealing.seal()
    stamping.run()


def test_every_kind_of_evidence_carries_stamps_that_the_verifier_and_openssl_accept(team, authority, tmp_path):
    stamp()
    run, root = team.agent.open(), str(authority.root)
    stamp()
    command("audit", "rotate-key")
    stamp()
    lines = parsed(command("audit", "export").splitlines())
    said = verify(tmp_path, lines, authority=root)
    assert ("3 time stamps hold" in said, "have no stamp yet" in said) == (True, True)
    assert "3 time stamps were not checked" in verify(tmp_path, lines)
    assert "1 time stamps hold" in verify(tmp_path, command("audit", "receipt", run.id).encode(), authority=root)
    assert "3 time stamps hold" in Pack(tmp_path).verify(authority=root)
    assert "3 time stamps hold" in command("audit", "verify", "--authority", root)

    (authority.directory / "note").write_text(lines[-1]["checkpoint"], "utf-8")
    (authority.directory / "answer").write_bytes(base64.b64decode(lines[-1]["stamp"]))
    assert b"Verification: OK" in authority.openssl("ts -verify -data note -in answer -CAfile root.pem")


@pytest.mark.one_database
def test_a_stamp_that_is_changed_borrowed_or_from_another_authority_fails(team, authority, tmp_path):
    stamp()
    team.agent.open()
    stamp()
    *log, first, second = parsed(export.log())
    answer = base64.b64decode(second["stamp"])
    year = f"{timezone.now():%Y%m}".encode()
    for stamps, said in [
        ([first, {**second, "stamp": first["stamp"]}], "Mismatch between messages"),
        ([first, {**second, "stamp": base64.b64encode(answer.replace(year, b"202001", 1)).decode()}], "was changed"),
        ([first, {**second, "stamp": "AAAA"}], "was changed"),
        ([second, first], "out of order"),
        ([], "No time stamp covers"),
    ]:
        with pytest.raises(Fault, match=said):
            verify(tmp_path, [*log, *stamps], authority=str(authority.root))
    with time_stamp_authority(tmp_path) as other, pytest.raises(Fault, match="not from the authority that you gave"):
        verify(tmp_path, [*log, first, second], authority=str(other.root))
    with pytest.raises(Fault, match="root certificate, in PEM"):
        verify(tmp_path, log, authority=str(tmp_path / "config"))

    edit(log, -2, "entry", '"name":"bot', '"name":"other')
    with pytest.raises(Fault, match="the log was rewritten"):
        verify(tmp_path, [*resigned(log), first, second])


def test_a_history_that_is_written_today_cannot_pass_for_last_months(db, authority, clock, tmp_path):
    """Only the portal's clock is put back, as its holder could do."""
    clock(-30 * DAY)
    team, root = Team(in_process.portal), str(authority.root)
    team.agent.open()
    clock(30 * DAY - 60)
    today = timezone.now()
    team.agent.open()
    stamp()
    lines, pack = parsed(export.log()), Pack(tmp_path)
    late = r"Entry 0 .* was first stamped (29|30) days.* may have been backdated"
    with pytest.raises(Fault, match=late):
        verify(tmp_path, lines, authority=root)
    with pytest.raises(Fault, match=late):
        pack.verify(authority=root)
    with pytest.raises(CommandError, match=late):
        command("audit", "verify", "--authority", root)
    assert "longer than 30 days" in verify(tmp_path, lines, authority=root, stamped_within=800).replace("29 d", "30 d")
    assert pack.verify(authority=root, stamped_since=today).startswith("OK.")
    assert Pack(tmp_path, since=today.isoformat()).verify(authority=root).startswith("OK.")

    clock(-20 * DAY)  # a late addition does not escape by claiming to be from before the stamps
    team.agent.open()
    stamp()
    with pytest.raises(Fault, match="may have been backdated"):
        verify(tmp_path, export.log(), authority=root, stamped_since=today)


def test_stamps_cannot_be_dropped_nor_an_entry_be_dated_after_its_stamp(team, authority, clock, tmp_path):
    stamp()
    for _ in range(2):
        clock(2 * DAY)
        team.agent.open()
    with pytest.raises(Fault, match="has no time stamp, though the log goes on"):
        verify(tmp_path, export.log(), authority=str(authority.root))
    stamp()
    with pytest.raises(Fault, match="yet was stamped before that"):
        verify(tmp_path, export.log(), authority=str(authority.root))


def test_one_is_asked_for_each_hour_in_which_the_log_has_grown_and_sooner_after_a_failure(team, authority, clock):
    def work(seconds):
        clock(seconds)
        sealing.seal()
        if due := stamping.take_if_due():
            assert not stamping.take_if_due()
            stamping.run()
        return due

    assert [work(0), work(4000)] == [True, False]
    team.agent.open()
    authority.answer = 503, b""
    assert [work(0), work(30), work(31)] == [True, False, True]
    authority.answer = None
    assert (work(61), Stamp.objects.count(), stamping.latest().size) == (True, 2, Checkpoint.latest().size)
    team.agent.open()
    assert [work(3000), work(601)] == [False, True]


def test_the_overview_says_that_checkpoints_stay_inside_and_what_is_wrong_with_the_authority(team, authority, settings):
    auditor = Visitor(team.name("auditor"))
    inside = "checkpoints do not leave this server"
    assert (inside in auditor.get("").text, inside in Visitor(team.name("owner")).get("").text) == (True, False)
    stamp()
    assert "not stamping" not in (page := auditor.get("").text)
    assert (inside in page, "has a time stamp of" in auditor.get("audit/").text) == (False, True)
    team.agent.open()
    refusal = authority.stamp(authority.openssl("ts -query -data config -sha1"))
    for authority.answer, said in [
        ((500, b""), "It answered 500"),
        ((200, b"<html>"), "not a time stamp"),
        ((200, bytes(70_000)), "too long"),
        ((200, refusal), "It refused"),
        ((200, bytes(Stamp.objects.get().answer)), "for another request"),
    ]:
        stamp()
        assert f"authority is not stamping. {stamping.problem()}" in auditor.get("").text
        assert said in stamping.problem()
    settings.AGENTPAUSE_TIMESTAMP_URL = f"http://127.0.0.1:{free_port()}/"
    stamp()
    assert ("could not be reached" in auditor.get("").text, Stamp.objects.count()) == (True, 1)

    settings.AGENTPAUSE_TIMESTAMP_URL, settings.AGENTPAUSE_NOTIFY_PRIVATE_ADDRESSES = "", True
    with http_receiver() as receiver:
        apply(f'audit: {{notify: [{{webhook: "{receiver.url}", secret: "{SECRET}"}}]}}')
        tasks.seal()
        assert inside in auditor.get("").text
        tasks.deliver()
    assert [text in auditor.get("").text for text in (inside, "not stamping")] == [False, False]
