"""The outbox, worked in this process so that time can be moved, against real receivers."""

import socket
import ssl
from datetime import timedelta

import pytest
from django.utils import timezone
from django_q.models import OrmQ

from approvals import models, tasks
from approvals.access import Caller
from approvals.commands import outbox
from approvals.notify import channels, destinations
from tests.support.receivers import SECRET
from tests.support.team import REFUND


def webhook_delivery():
    return next(row for row in models.Delivery.objects.order_by("-created_at") if row.destination.kind == "webhook")


def test_webhooks_share_one_loaded_trust_store(team, receiver):
    team.configure(notify=[receiver.destination])
    channels._tls.cache_clear()
    for _ in range(2):
        team.agent.open().ask("refund", REFUND)
        tasks.deliver()
    assert (len(receiver.verified()), channels._tls.cache_info().misses) == (2, 1)
    assert (channels._tls().verify_mode, channels._tls().check_hostname) == (ssl.CERT_REQUIRED, True)


def test_a_request_reaches_the_owner_and_the_agents_destinations_without_its_arguments(team, receiver, mailoutbox):
    team.configure(notify=[receiver.destination])
    held = team.agent.open().ask("refund", REFUND)
    assert (mailoutbox, receiver.requests) == ([], [])
    tasks.deliver()
    tasks.deliver()

    [mail], [hook] = mailoutbox, receiver.verified()
    assert (mail.to, mail.subject) == ([f"{team.owner.name}@example.com"], f"{team.agent.name} asks to use refund")
    assert (hook["type"], hook["data"]["approval"]) == ("approval.requested", held["approval"])
    assert hook["data"]["url"] in mail.body
    assert held["approval"] in hook["data"]["url"]
    assert "amount" not in mail.body + repr(hook)


def test_a_destination_may_ask_for_the_arguments(team, receiver, mailoutbox):
    address = f"{team.owner.name}@example.com"
    team.set_person(
        "owner", notify=[{**receiver.destination, "arguments": True}, {"email": address, "arguments": True}]
    )
    team.agent.open().ask("refund", REFUND)
    tasks.deliver()
    assert (receiver.verified()[0]["data"]["args"], ["amount: 180" in mail.body for mail in mailoutbox]) == (
        REFUND,
        [True],
    )


def test_a_refused_command_queues_nothing(team):
    team.agent.open().ask("refund", REFUND, lease_seconds=10**6, expect=422)
    assert not models.Delivery.objects.exists()


@pytest.mark.parametrize("answer", [500, 302])
def test_a_failure_is_visible_and_retried_with_backoff_under_the_same_id(team, receiver, clock, answer):
    team.configure(notify=[receiver.destination])
    receiver.answers = [answer, answer]
    team.agent.open().ask("refund", REFUND)
    counts = []
    for seconds in (0, 0, 3, 5, 8):
        clock(seconds)
        tasks.deliver()
        counts.append((len(receiver.requests), webhook_delivery().error))

    error = f"It answered {answer}."
    assert counts[0] == (1, error)
    assert counts[-1] == (3, "")
    assert len(set(receiver.ids())) == 1
    assert len({request.body for request in receiver.requests}) == 1
    assert len({request.headers["webhook-timestamp"] for request in receiver.requests}) == 3
    assert {request.path for request in receiver.requests} == {"/hook"}


def test_a_receiver_that_is_not_there_is_described_in_plain_words(team, settings):
    settings.AGENTPAUSE_NOTIFY_PRIVATE_ADDRESSES = True
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        team.configure(notify=[{"webhook": f"http://127.0.0.1:{unused.getsockname()[1]}/hook", "secret": SECRET}])
        team.agent.open().ask("refund", REFUND)
        tasks.deliver()
    assert webhook_delivery().error == "No answer. Nothing is listening at its address and port."


def test_it_gives_up_in_the_end_and_an_administrator_can_send_again(team, receiver, clock):
    team.configure(notify=[receiver.destination], escalation={"after": "60d", "expire": "60d"})
    receiver.answers = [500] * (len(outbox.BACKOFF) + 1)
    team.agent.open().ask("refund", REFUND)
    while webhook_delivery().state == "pending":
        tasks.deliver()
        clock(86_400)
    assert (webhook_delivery().state, receiver.answers) == ("failed", [])

    outbox.send_again(Caller.person(team.name("admin")), webhook_delivery().id)
    tasks.deliver()
    assert webhook_delivery().state == "sent"


def test_a_worker_that_dies_holding_a_delivery_only_delays_it(team, clock, mailoutbox):
    team.agent.open().ask("refund", REFUND)
    assert len(outbox.take(10)) == 1
    tasks.deliver()
    assert mailoutbox == []
    clock(outbox.LEASE.total_seconds())
    tasks.deliver()
    assert len(mailoutbox) == 1


def test_deliveries_never_share_a_queue_with_deadlines(team, clock):
    team.agent.open().ask("refund", REFUND)
    clock(15 * 60)
    for _ in range(2):
        tasks.enqueue_due()
    queued = sorted((row.key, row.func()) for row in OrmQ.objects.all())
    assert queued == [("deadlines", "approvals.tasks.sweep"), ("deliveries", "approvals.tasks.deliver")]


def test_what_falls_due_while_a_receiver_hangs_is_taken_by_the_same_task(team, receiver, monkeypatch):
    team.configure(notify=[receiver.destination])
    receiver.answers = ["hang"]
    team.agent.open().ask("refund", REFUND)
    take, later = outbox.take, [team.agent.open()]

    def take_and_move_on(limit):
        if receiver.requests and later:
            later.pop().ask("refund", REFUND)
        if len(receiver.requests) == 2:
            receiver.closing.set()
        return take(limit)

    monkeypatch.setattr(outbox, "take", take_and_move_on)
    tasks.deliver()
    assert len(set(receiver.ids())) == 2


def test_a_delivery_that_waits_is_signed_with_a_corrected_secret(team, receiver):
    team.configure(notify=[{**receiver.destination, "secret": destinations.new_secret()}])
    team.agent.open().ask("refund", REFUND)
    team.configure(notify=[receiver.destination])
    tasks.deliver()
    assert len(receiver.verified()) == 1


def test_a_new_owner_hears_of_what_is_open_in_the_whole_tree(team, mailoutbox):
    root = team.agent.open()
    child = root.child()
    child.ask("refund", REFUND)
    child.report("deploy", child.ask("deploy"), "unknown")
    team.owner.control(root, "reassign", owner=team.outsider.name)
    tasks.deliver()
    heard = {mail.subject.partition(" ")[2] for mail in mailoutbox if team.outsider.name in mail.to[0]}
    assert heard == {"asks to use refund", "has a step whose outcome is unknown"}


def test_410_disables_a_webhook_until_a_test_arrives(team, receiver):
    team.configure(notify=[receiver.destination])
    receiver.answers = [410]

    def notify():
        team.agent.open().ask("refund", REFUND)
        tasks.deliver()
        return webhook_delivery().state

    assert (notify(), notify(), len(receiver.requests)) == ("failed", "failed", 1)
    outbox.send_test(Caller.person(team.name("admin")), webhook_delivery().destination.id)
    tasks.deliver()
    assert (receiver.verified()[-1]["type"], notify()) == ("destination.tested", "sent")


def test_nobody_to_notify_is_logged(team, caplog):
    team.set_person("owner", email=None)
    run = team.agent.open()
    run.ask("refund", REFUND)
    assert (run.types()[-1], "Nobody to notify" in caplog.text) == ("notification.skipped", True)


def test_the_stand_in_of_someone_away_is_told_and_sees_the_run_until_the_date(team, clock, mailoutbox):
    until = (timezone.now() + timedelta(hours=1)).isoformat()
    team.set_person("owner", away={"stand_in": team.name("outsider"), "until": until})
    run = team.agent.open()
    run.report("deploy", run.ask("deploy"), "unknown")
    held = run.ask("refund", REFUND)
    tasks.deliver()

    assert [mail.to for mail in mailoutbox].count([f"{team.outsider.name}@example.com"]) == 2
    team.outsider.decide(held, "approve", 403)
    team.outsider.post(f"/escalations/{run.escalations()[0]['id']}/acknowledge", reason="On it")
    clock(3601)
    later = team.agent.open()
    later.ask("refund", REFUND)
    team.outsider.get(f"/runs/{later.id}", 404)


def test_applying_a_file_ends_an_absence_only_if_it_says_so(team):
    def away():
        return models.Person.objects.get(username=team.name("owner")).away

    team.set_person("owner", away={"stand_in": team.name("backup"), "until": "2099-01-04"})
    team.set_person("owner")
    assert away().until.isoformat() == "2099-01-05T00:00:00+00:00"
    team.set_person("owner", away=None)
    assert away() is None
