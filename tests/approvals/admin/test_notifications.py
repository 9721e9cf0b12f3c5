import re

import pytest
from standardwebhooks import Webhook

from approvals import models, tasks
from audit.models import Payload
from tests.support.receivers import http_receiver
from tests.support.team import REFUND


@pytest.fixture
def receiver(settings):
    settings.AGENTPAUSE_NOTIFY_PRIVATE_ADDRESSES = True
    with http_receiver() as receiver:
        yield receiver


def agents_destinations(team):
    return models.Agent.objects.get(name=team.agent.name).settings.notify


def test_a_webhooks_secret_is_shown_once_and_its_url_never(team, visit, receiver):
    admin = visit("admin")
    form = admin.get(f"notifications/agents/{team.agent.name}/add/")
    typed = {"kind": "webhook", "target": receiver.url, "arguments": "on"}
    pages = [form.send(**typed), form.send(**typed, reason=f"Use {receiver.url}")]
    assert agents_destinations(team) == ()
    [secret] = re.findall(r"whsec_\S+", form.send(**typed, reason="On call").text)
    pages.append(form.send(**typed, reason="On call"))
    [destination] = agents_destinations(team)
    assert (destination.arguments, "is there already" in pages[-1].text) == (True, True)

    assert "pill is-pending" in admin.post("notifications/", test=destination.id).html
    tasks.deliver()
    [request] = receiver.requests
    assert Webhook(secret).verify(request.body, request.headers)["type"] == "destination.tested"
    pages += map(admin.get, ("notifications/deliveries/", f"agents/{team.agent.name}/", "notifications/"))
    assert "The last test was accepted" in pages[-1].text
    for written in (*(page.html for page in pages), *Payload.objects.values_list("text", flat=True)):
        assert (secret in written, receiver.url in written) == (False, False)

    [link] = [link for link in pages[-1].links if "/remove/" in link]
    admin.post(link, reason="Done with it")
    assert (agents_destinations(team), models.Address.objects.count(), admin.get(link).status) == ((), 0, 404)


@pytest.mark.parametrize(
    ("kind", "target", "problem"),
    [
        ("email", "no-at-sign", "not an email address"),
        ("email", "slack://A/B/C", "choose Apprise or a webhook"),
        ("apprise", "nonesuch://token", "Apprise does not know"),
        ("webhook", "http://127.0.0.1/hook", "private address"),
    ],
)
def test_a_bad_destination_is_refused_without_being_repeated(team, visit, kind, target, problem):
    page = visit("admin").post(f"notifications/agents/{team.agent.name}/add/", kind=kind, target=target, reason="Try")
    assert (problem in page.text, target in page.html, agents_destinations(team)) == (True, False, ())


def test_whoever_has_no_destination_is_named_until_they_have_one(team, visit):
    team.portal.apply("people: [{username: quiet, roles: [approver]}]")
    admin = visit("admin")
    assert "quiet has no destination at all" in admin.get("notifications/").text
    page = admin.get("notifications/people/quiet/add/").send(target="quiet@example.com", reason="On call")
    assert ("no destination at all" in page.text, "quiet@example.com" in page.text) == (False, True)


def test_auditors_read_and_only_administrators_change(team, visit, receiver):
    team.configure(notify=[receiver.destination])
    team.agent.open().ask("refund", REFUND)
    [destination], queued = agents_destinations(team), list(models.Delivery.objects.values())
    agent = f"notifications/agents/{team.agent.name}"
    sent = {"test": destination.id, "again": queued[0]["id"], "kind": "email", "target": "a@example.com", "reason": "r"}
    for who, reads in (("auditor", 200), ("owner", 403)):
        for path in ("notifications/", "notifications/deliveries/"):
            assert (visit(who).get(path).status, visit(who).post(path, **sent).status) == (reads, 403)
        for path in (f"{agent}/add/", f"{agent}/remove/?destination={destination.id}"):
            assert visit(who).post(path, **sent).status == 403
    assert (agents_destinations(team), list(models.Delivery.objects.values())) == ((destination,), queued)


def test_a_failure_is_listed_first_warned_of_and_sent_again(team, visit, receiver):
    team.configure(notify=[receiver.destination])
    receiver.answers = [500, 410]
    team.agent.open().ask("refund", REFUND)
    tasks.deliver()
    admin = visit("admin")
    admin.post("notifications/", test=f"email:{team.name('backup')}@example.com")
    assert "1 notification has not arrived" in admin.get("runs/").text
    assert "not arrived" not in visit("owner").get("runs/").text

    page = admin.get("notifications/deliveries/")
    assert page.text.index("retrying") < page.text.index("It answered 500") < page.text.index("A test by")
    page.send()
    tasks.deliver()
    assert "It answered 410, so it is sent nothing" in admin.get("notifications/").text
    admin.post("notifications/", test=agents_destinations(team)[0].id)
    tasks.deliver()
    admin.get("notifications/deliveries/").send()
    tasks.deliver()
    after = admin.get("notifications/").text
    assert ("disabled" in after, "not arrived" in after) == (False, False)
    assert receiver.ids().count(receiver.ids()[0]) == 3


@pytest.mark.parametrize(
    ("target", "kept"),
    [("on-call@example.com", True), ("slack://A/B/C", False), ("mailto://user:secret@example.com", False)],
)
def test_a_refused_form_keeps_an_address_but_no_url_and_focuses_the_mistake(team, visit, target, kept):
    page = visit("admin").get(f"notifications/agents/{team.agent.name}/add/").send(target=target)
    assert page.form()["target"] == (target if kept else "")
    assert re.findall(r'name="(\w+)"[^>]* autofocus', page.html) == ["reason"]
