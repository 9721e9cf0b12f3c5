"""The outbox, worked in this process so that time can be moved, against real receivers."""

import socket
import ssl
from datetime import timedelta
from typing import get_args

import pytest
from django.core.management import CommandError
from django.utils import timezone
from django_q.models import OrmQ

from approvals import models, tasks
from approvals.access import Caller
from approvals.actions import outbox
from approvals.actions.destinations import add_destination
from approvals.contract.refusals import Forbidden
from approvals.contract.state import EscalationKind
from approvals.models.outbox import Notice
from approvals.notify import channels, destinations, guard, messages
from audit.models import Payload
from tests.support.receivers import SECRET, http_receiver
from tests.support.team import REFUND

HOSTILE = (
    "x\r\nBcc: a@evil.example <!channel> @here [pay](https://evil.example/now) *now* `id` :100: tel:555 <b>\u202e\x00"
)


@pytest.fixture
def receiver(settings):
    settings.AGENTPAUSE_NOTIFY_PRIVATE_ADDRESSES = True
    with http_receiver() as receiver:
        yield receiver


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


def test_an_agents_words_stay_text_in_mail_and_chat(team, receiver, mailoutbox):
    team.configure(notify=[{"apprise": receiver.url.replace("http", "json"), "arguments": True}])
    run = team.agent.open(intent=HOSTILE)
    run.ask(HOSTILE.rstrip("\x00"), {HOSTILE: HOSTILE}, key="k", ask=True)
    run.post("steps", key="q", attempt="a", question={"prompt": HOSTILE})
    run.sleep(team.owner.name, obligations=[{"what": HOSTILE}])
    tasks.deliver()

    sent = [mail.subject + mail.body for mail in mailoutbox] + [
        chat["title"] + chat["message"] for chat in receiver.bodies()
    ]
    assert len(sent) == 6
    for text in sent:
        assert "Bcc" in text
        assert [
            bad for bad in ("\nBcc", *"\r<>@[*`\u202e\x00", "https://", ":100", "tel:5", "evil.example") if bad in text
        ] == []


@pytest.mark.parametrize("text", ["Refund $19.90 on ORD-3300 (broken), by 09:00.", "lookup_order", "Übergrößen 日本語"])
def test_ordinary_words_are_left_as_they_are(text):
    assert messages.inert(text) == text


@pytest.mark.parametrize("answer", [500, 302])
def test_a_failure_is_visible_and_retried_with_backoff_under_the_same_id(team, receiver, clock, answer):
    team.configure(notify=[receiver.destination])
    receiver.answers = [answer, answer]
    team.agent.open().ask("refund", REFUND)
    counts = []
    for seconds in (0, 0, 2, 5, 5):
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


def test_it_gives_up_in_the_end_and_an_administrator_can_send_again(team, receiver, clock):
    team.configure(notify=[receiver.destination])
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


def test_the_delegate_of_someone_away_is_told_and_sees_the_run_until_the_date(team, clock, mailoutbox):
    until = (timezone.now() + timedelta(hours=1)).isoformat()
    team.set_person("owner", away={"delegate": team.name("outsider"), "until": until})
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

    team.set_person("owner", away={"delegate": team.name("backup"), "until": "2099-01-04"})
    team.set_person("owner")
    assert away().until.isoformat() == "2099-01-05T00:00:00+00:00"
    team.set_person("owner", away=None)
    assert away() is None


class TestDestinations:
    def test_urls_and_secrets_stay_out_of_the_journal_and_go_with_their_destination(self, team, receiver, monkeypatch):
        monkeypatch.setenv("HOOK_SECRET", SECRET)
        team.configure(
            notify=[{"webhook": receiver.url, "secret": "$HOOK_SECRET"}, {"apprise": "slack://TAAA/BBBB/CCCC"}]
        )
        journal = "".join(Payload.objects.values_list("text", flat=True))
        assert [secret for secret in (SECRET, "/hook", "CCCC") if secret in journal] == []
        assert {address.secret for address in models.Address.objects.all()} == {SECRET, ""}
        team.configure(notify=[])
        assert not models.Address.objects.exists()

    def test_only_an_administrator_sets_or_tests_them(self, team):
        made = destinations.make("email", "pager@example.com")
        owner, admin = Caller.person(team.name("owner")), Caller.person(team.name("admin"))
        with pytest.raises(Forbidden):
            add_destination(owner, "person", owner.name, *made, "Mine")
        add_destination(admin, "person", owner.name, *made, "On call")
        with pytest.raises(Forbidden):
            outbox.send_test(owner, made[0].id)

    @pytest.mark.parametrize(
        ("destination", "cause"),
        [
            ({"webhook": "https://example.com/x"}, "needs a secret"),
            ({"webhook": "ftp://example.com/x", "secret": SECRET}, "URL looks like"),
            ({"webhook": "http://127.0.0.1/x", "secret": SECRET}, "private address"),
            ({"webhook": "http://localhost/x", "secret": SECRET}, "private address"),
            ({"apprise": "json://[::1]/x"}, "private address"),
            ({"apprise": "nope://x"}, "does not know"),
            ({"apprise": "$UNSET_VARIABLE"}, "is not set"),
            ({"email": f"{'a' * 243}@example.com"}, "at most 254 characters"),
            ({"email": "a@example.com", "apprise": "slack://a/b/c"}, "exactly one"),
        ],
    )
    def test_a_mistake_is_named(self, team, destination, cause):
        with pytest.raises(CommandError, match=f"line 1: .*{cause}"):
            team.configure(notify=[destination])

    def test_a_private_address_is_refused_when_the_connection_is_made(self, team, receiver, settings):
        by_name = receiver.url.replace("127.0.0.1", "localhost")
        team.configure(notify=[{"webhook": by_name, "secret": SECRET}, {"apprise": by_name.replace("http", "json")}])
        settings.AGENTPAUSE_NOTIFY_PRIVATE_ADDRESSES = False
        team.agent.open().ask("refund", REFUND)
        tasks.deliver()

        assert receiver.requests == []
        assert (
            list(models.Delivery.objects.filter(state="failed").values_list("error", flat=True)) == [guard.REFUSAL] * 2
        )
        socket.create_connection(("127.0.0.1", receiver.server_port)).close()  # other threads are not affected

    def test_an_address_counts_as_private_in_any_spelling(self):
        assert all(
            map(guard.is_private, ["127.0.0.1", "::ffff:127.0.0.1", "64:ff9b::7f00:1", "2002:7f00:1::", "[::1]"])
        )


def test_every_kind_of_escalation_has_a_headline():
    titles = {
        messages.title(Notice(type="escalation.raised", time=None, kind=kind)) for kind in get_args(EscalationKind)
    }
    assert len(titles) == len(get_args(EscalationKind))
