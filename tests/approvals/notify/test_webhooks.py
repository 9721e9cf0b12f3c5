"""What a webhook's receiver may choose, and ask for."""

import pytest
from django.utils import timezone
from django.utils.http import http_date

from approvals import models, tasks
from approvals.notify import destinations
from tests.approvals.admin.visitor import Visitor
from tests.support.team import REFUND


def test_an_agents_webhook_can_choose_decisions_pauses_and_ends(team, receiver):
    chosen = ["approval.decided", "run.paused", "agent.paused", "run.ended"]
    team.configure(notify=[{**receiver.destination, "events": chosen, "arguments": True}])
    run = team.agent.open()
    run.child()
    team.owner.decide(run.ask("refund", REFUND), "steer", args={"amount": 9})
    team.owner.control(run, "pause")
    team.admin.post("/pause", reason="An incident")
    team.owner.control(run, "abort")
    tasks.deliver()

    heard = sorted((hook["type"], hook["data"].get("status"), hook["data"]["by"]) for hook in receiver.verified())
    owner = team.owner.name
    assert heard == [
        ("agent.paused", None, team.admin.name),
        ("approval.decided", "steered", owner),
        *[("run.ended", "aborted", owner)] * 2,
        ("run.paused", None, owner),
    ]
    assert [hook["data"]["args"] for hook in receiver.verified() if "args" in hook["data"]] == [{"amount": 9}]
    assert "events: [approval.decided, run.paused, agent.paused, run.ended]" in team.portal.command("config")


@pytest.mark.parametrize("wrong", [{"email": "a@example.com", "events": ["run.ended"]}, {"events": ["ended"]}])
def test_events_that_cannot_be_had_are_refused(team, receiver, wrong):
    with pytest.raises(Exception, match=r"Only a webhook|run\.ended"):
        team.configure(notify=[wrong if "email" in wrong else {**receiver.destination, **wrong}])


@pytest.mark.parametrize("as_date", [False, True])
def test_a_receiver_is_left_alone_for_as_long_as_it_asks_and_retries_are_spread(team, receiver, as_date):
    team.configure(notify=[receiver.destination])
    receiver.answers = [429] * 3
    receiver.retry_after = http_date(timezone.now().timestamp() + 3600) if as_date else "3600"
    for _ in range(3):
        team.agent.open().ask("refund", REFUND)
    tasks.deliver()
    waits = [(row.due_at - timezone.now()).total_seconds() for row in models.Delivery.objects.filter(state="pending")]
    assert ([3500 < wait < 4000 for wait in waits], max(waits) - min(waits) > 0.5) == ([True] * 3, True)


def test_a_second_holder_of_a_url_never_replaces_its_secret(team, receiver):
    team.configure(notify=[receiver.destination])
    with pytest.raises(Exception, match="one webhook URL with different secrets"):
        team.set_person("owner", notify=[{**receiver.destination, "secret": destinations.new_secret()}])
    form = Visitor(team.name("admin")).get(f"notifications/people/{team.name('owner')}/add/")
    assert "keeps its secret" in form.send(kind="webhook", target=receiver.url, reason="Mine too").text
    team.agent.open().ask("refund", REFUND)
    tasks.deliver()
    assert len(receiver.verified()) == 1
