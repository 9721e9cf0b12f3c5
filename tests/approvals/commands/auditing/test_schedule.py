"""Checkpoints and alarms, as they reach those who keep them."""

from email.encoders import encode_quopri

import pytest
from django_q.models import OrmQ

from approvals import models, tasks
from approvals.access import Caller
from approvals.commands import evidence, verification
from approvals.domain.context import SYSTEM
from audit.models import Entry
from tests.audit.kit import at, tampered, verify
from tests.support.operator import apply, command
from tests.support.receivers import SECRET, http_receiver

HOUR = 3600


@pytest.fixture
def receiver(settings):
    settings.AGENTPAUSE_NOTIFY_PRIVATE_ADDRESSES = True
    with http_receiver() as receiver:
        yield receiver


@pytest.fixture(autouse=True)
def _vault(team):
    apply("audit: {notify: [{email: vault@example.com}], checkpoint_every: 1h, verify_every: 1h}")


def work():
    tasks.seal()
    if verification.take_if_due():
        verification.run()
    tasks.deliver()


def status():
    return evidence.status(Caller(SYSTEM))


def alarms(mailoutbox):
    return [mail for mail in mailoutbox if "failed its verification" in mail.subject]


def test_each_form_of_a_checkpoint_can_be_saved_and_checked_against(receiver, mailoutbox, tmp_path):
    chat = receiver.url.replace("http", "json")
    hooks = f'{{webhook: "{receiver.url}", secret: "{SECRET}"}}, {{apprise: "{chat}"}}'
    apply(f"audit: {{notify: [{{email: vault@example.com}}, {hooks}]}}")
    work()
    [mail], size = mailoutbox, Entry.objects.count()
    [hook] = [body for body in receiver.bodies() if body["type"] == "log.checkpointed"]
    assert hook["data"]["checkpoint"] == command("audit", "checkpoint")
    assert (status().outside.sent.size, status().outside.sent.arrived) == (size, 3)

    relayed = mail.message()
    del relayed["Content-Transfer-Encoding"]
    relayed.set_payload(mail.body.encode())
    encode_quopri(relayed)
    export = command("audit", "export").encode()
    for saved in (mail.body, mail.message().as_bytes(), relayed.as_bytes(), *(r.body for r in receiver.requests)):
        (tmp_path / "message").write_bytes(saved if isinstance(saved, bytes) else saved.encode())
        assert f"kept checkpoint of {size} entries" in verify(tmp_path, export, str(tmp_path / "message"), saved)


def test_a_checkpoint_is_sent_each_period_in_which_the_log_grew(team, clock, mailoutbox):
    work()
    team.configure(tools=["refund"])
    work()
    assert len(mailoutbox) == 1
    clock(HOUR)
    tasks.enqueue_sealing()
    assert [(row.key, row.func()) for row in OrmQ.objects.all()] == [("deadlines", "approvals.tasks.seal")]
    work()
    assert len(mailoutbox) == 2


def test_an_idle_portal_is_verified_on_time_and_neither_grows_nor_sends(clock, mailoutbox):
    work()
    entries, first = Entry.objects.count(), status().verified
    assert (first.size, first.problem, verification.take_if_due()) == (entries, "", False)
    clock(HOUR)
    tasks.enqueue_sealing()
    work()
    assert status().verified.at > first.at
    assert (Entry.objects.count(), len(mailoutbox), OrmQ.objects.count()) == (entries, 1, 0)


def test_a_failure_is_stored_journalled_and_told_once_until_it_changes(team, clock, mailoutbox):
    run = team.agent.open()
    work()
    models.Run.objects.update(status="completed")
    for _ in range(2):
        clock(HOUR)
        work()
    told = {f"{name}@example.com" for name in ("vault", team.name("admin"), team.name("auditor"))}
    assert sorted(mail.to[0] for mail in alarms(mailoutbox)) == sorted(told)
    assert run.id in alarms(mailoutbox)[0].body
    assert "status differs" in status().verified.problem
    assert Entry.objects.get(type="log.verification_failed").data == {"problem": status().verified.problem}

    models.Run.objects.update(status="running", task="planted")
    clock(HOUR)
    work()
    assert len(alarms(mailoutbox)) == 6

    models.Run.objects.update(task=None)
    evidence.request_verification(Caller(SYSTEM))
    assert status().verifying
    work()
    assert (status().verifying, status().verified.problem, len(alarms(mailoutbox))) == (False, "", 6)
    assert Entry.objects.latest("id").type == "log.verification_passed"


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        ("DELETE FROM audit_entry WHERE stream = 'portal:all'", "is missing"),
        ("UPDATE approvals_agent SET settings = '{'", "cannot be read"),
        ("UPDATE approvals_person SET notify = '{'", "cannot be read"),
        (f"UPDATE audit_entry SET agent = 'other' WHERE id = {at(0)}", "filed under another agent"),
        ("UPDATE approvals_person SET username = 'planted' WHERE username = 'spare'", "has no row"),
    ],
)
def test_damage_that_breaks_its_readers_still_raises_the_alarm(clock, mailoutbox, statement, named):
    apply("people: [{username: spare}]")
    work()
    clock(HOUR)
    with tampered(statement):
        work()
        assert named in status().verified.problem
    assert len(alarms(mailoutbox)) == 3


def test_a_row_with_no_stream_is_found():
    person = models.Person.objects.first()
    person.pk = person.username = "planted"
    person.save(force_insert=True)
    work()
    assert "planted is not in the journal" in status().verified.problem


def test_a_sealer_that_meets_damage_raises_the_alarm_without_waiting(team, mailoutbox):
    work()
    team.agent.open()
    with tampered("DELETE FROM audit_node"):
        work()
        work()
        assert (len(alarms(mailoutbox)), status().verifying) == (3, False)


def test_one_worker_verifies_at_a_time_and_another_takes_over_from_a_dead_one(clock):
    assert (verification.take_if_due(), verification.take_if_due()) == (True, False)
    for _ in range(2):
        clock(40)
        verification.renew()
        assert not verification.take_if_due()
    clock(61)
    assert verification.take_if_due()


def test_retention_is_enqueued_when_due_and_never_with_the_deadlines(team, clock):
    apply("audit: {retention: 1h}")
    team.agent.open().post("finish", outcome="completed")
    tasks.enqueue_erasure()
    assert not OrmQ.objects.exists()
    clock(HOUR + 1)
    tasks.enqueue_erasure()
    assert [(row.key, row.func()) for row in OrmQ.objects.all()] == [("deliveries", "approvals.tasks.erase_expired")]
    tasks.erase_expired()
    assert "payloads were erased" in command("audit", "verify")
