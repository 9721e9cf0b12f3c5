"""Long-polls and the limits of the API's own handler, on a real server."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from approvals.api.threads import THREADS
from tests.support.portal import eventually
from tests.support.raw import answer_on, raw_request
from tests.support.team import REFUND, Team


def test_more_waiters_than_threads_are_all_woken_by_a_decision(portal, live_team):
    run = live_team.agent.open()
    held = run.ask("refund", REFUND)
    with ExitStack() as stack:
        path = f"/runs/{run.id}?after={held['seq']}&wait=60"
        waiters = [stack.enter_context(raw_request(portal, run.agent.token, "GET", path)) for _ in range(5 * THREADS)]
        assert run.status == "waiting"
        live_team.owner.decide(held, "approve")
        assert {answer_on(waiter)["status"] for waiter in waiters} == {"running"}


def test_a_long_poll_answers_when_its_time_is_up(live_team):
    assert live_team.agent.open().read(after=1, wait=0.2)["seq"] == 1


def test_so_does_one_whose_answer_is_too_large_to_keep_meanwhile(live_team):
    context = {"notes": "x" * 100_000}
    assert live_team.agent.open(context=context).read(after=1, wait=0.2)["context"] == context


def test_the_worker_enforces_a_deadline_that_no_request_meets(live_team):
    live_team.configure(escalation={"expire": 1})
    run = live_team.agent.open(task="support")
    run.release(run.ask("refund", REFUND)["seq"])
    assert live_team.agent.claim(wait=60)["id"] == run.id
    assert run.ask("refund", REFUND)["by"] == "system"


def test_a_claim_whose_worker_hung_up_takes_nothing(portal, live_team):
    run = live_team.agent.open()
    with raw_request(portal, run.agent.token, "POST", "/runs/claim", '{"worker": "gone", "wait": 60}') as gone:
        gone.shutdown(socket.SHUT_WR)
        assert gone.recv(1) == b""
    run.read(after=1, wait=0.5)
    run.release()
    assert live_team.agent.claim("alive", wait=60)["worker"] == "alive"


def test_a_body_over_the_limit_is_refused_unread(portal, live_team):
    with raw_request(portal, live_team.agent.token, "POST", "/runs", length=8 * 2**20 + 1) as connection:
        assert answer_on(connection)["code"] == "too_large"


def test_a_chunked_body_is_read_like_any_other(live_team):
    chunks = iter([b'{"key": "k", ', b'"intent": "In two parts"}'])
    assert live_team.agent.request("POST", "/runs", content=chunks).json()["intent"] == "In two parts"


def test_an_unknown_host_is_refused_with_the_setting_to_change(portal):
    refused = portal.send("GET", "/api/v1/runs", headers={"Host": "elsewhere.example"})
    assert (refused.status_code, "AGENTPAUSE_ALLOWED_HOSTS" in refused.text) == (400, True)


@pytest.mark.slow
def test_stopping_the_server_releases_its_waiters(own_portal):
    run = Team(own_portal.start()).agent.open()
    with raw_request(own_portal, run.agent.token, "GET", f"/runs/{run.id}?after=1&wait=60") as waiter:
        eventually(run.read)
        with ThreadPoolExecutor() as pool:
            stopped = pool.submit(own_portal.stop)
            assert answer_on(waiter)["seq"] == 1
    assert (stopped.result(), "Traceback" in own_portal.log) == (0, False)
