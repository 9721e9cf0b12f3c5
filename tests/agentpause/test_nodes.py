"""Several web and worker processes, each with its own home, over one PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests.support.api import Caller
from tests.support.metrics import scrape
from tests.support.nodes import new_keys, on_postgresql, two_nodes, worker_beside
from tests.support.portal import Portal, eventually
from tests.support.receivers import http_receiver
from tests.support.team import REFUND, Team

pytestmark = on_postgresql


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    with two_nodes(tmp_path_factory, AGENTPAUSE_NOTIFY_PRIVATE_ADDRESSES="true") as started:
        yield started


def at(node, caller):
    return Caller(node.send, caller.name, caller.token)


def test_a_decision_at_one_node_wakes_a_long_poll_at_another(nodes):
    team = Team(nodes[0])
    run = team.agent.open()
    held = run.ask("refund", REFUND)
    with ThreadPoolExecutor() as pool:
        waiter = pool.submit(at(nodes[1], team.agent).get, f"/runs/{run.id}", after=held["seq"], wait=60)
        eventually(lambda: scrape(nodes[1], team.auditor)["waiters long_poll"])
        here, there = (scrape(node, team.auditor) for node in nodes)
        assert (here["waiters long_poll"], here["approvals_pending"], there["approvals_pending"]) == (0, 1, 1)
        team.owner.decide(held, "approve")
        assert waiter.result(30)["status"] == "running"  # sooner than it would look again by itself


def test_a_form_from_one_node_signs_in_at_another_and_the_session_works_at_both(nodes):
    team = Team(nodes[0])
    with httpx2.Client(timeout=90, trust_env=False) as browser:  # cookies take no notice of ports
        csrf = browser.get(f"{nodes[0].url}/admin/login/").cookies["agentpause_csrf"]
        form = {"username": team.name("owner"), "password": team.password_for("owner"), "csrfmiddlewaretoken": csrf}
        browser.post(f"{nodes[1].url}/admin/login/", data=form)
        assert [browser.get(f"{node.url}/admin/inbox/").status_code for node in nodes] == [200, 200]


@pytest.mark.needs("ps")
def test_with_two_workers_each_deadline_fires_once_and_each_notification_is_sent_once(nodes, tmp_path):
    team = Team(nodes[0])
    with (
        http_receiver() as receiver,
        worker_beside(nodes[0], tmp_path / "first") as first,
        worker_beside(nodes[0], tmp_path / "second") as second,
    ):
        team.configure(notify=[receiver.destination], escalation={"after": "1h", "expire": "2s"})
        runs = [team.agent.open() for _ in range(4)]
        tokens = [run.ask("refund", REFUND)["approval"] for run in runs]
        # Unlike a read of a run, a scrape enforces no deadline.
        idle = ("approvals_pending", "outbox_pending", "unsealed_entries")
        eventually(lambda: not any(map(scrape(nodes[1], team.auditor).get, idle)), 90)
    assert [run.types().count("approval.expired") for run in runs] == [1] * 4
    sent, logged = dict(zip(receiver.ids(), receiver.bodies(), strict=True)), first.read_text() + second.read_text()
    asked = [body["data"]["approval"] for body in sent.values() if body["type"] == "approval.requested"]
    assert sorted(asked) == sorted(tokens)
    # On a busy machine a try may run out of time, and is then rightly repeated.
    assert len(receiver.requests) <= len(sent) + logged.count("Could not notify Webhook")
    assert "Traceback" not in logged


@pytest.mark.parametrize(
    ("command", "variable", "said"),
    [
        ("serve", "AGENTPAUSE_SIGNING_KEY", "the key in AGENTPAUSE_SIGNING_KEY is another"),
        ("worker", "AGENTPAUSE_SIGNING_KEY", "the key in AGENTPAUSE_SIGNING_KEY is another"),
        ("serve", "AGENTPAUSE_SECRET_KEY", "another secret key than the one in AGENTPAUSE_SECRET_KEY"),
        ("worker", "AGENTPAUSE_SECRET_KEY", "another secret key than the one in AGENTPAUSE_SECRET_KEY"),
    ],
)
def test_a_node_with_another_key_refuses_to_start(nodes, tmp_path, command, variable, said):
    stranger = Portal(tmp_path)
    stranger.env = {**nodes[0].env, "AGENTPAUSE_HOME": str(stranger.home), variable: new_keys()[variable]}
    done = stranger.run(command, *(["--port", str(stranger.port)] if command == "serve" else []), timeout=90)
    assert (done.returncode, said in done.stderr, "Traceback" in done.stderr) == (1, True, False)
