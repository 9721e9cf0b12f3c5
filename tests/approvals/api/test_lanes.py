"""One token's flood costs that token, and nobody else."""

import asyncio
import json
import select
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from django.conf import settings
from websockets import ConnectionClosed
from websockets.sync.client import connect

from agentpause import pages
from agentpause_client import Agent
from approvals.api import bodies, lanes
from tests.support.portal import Portal, eventually
from tests.support.raw import answer_on, raw_request
from tests.support.team import Team

RATE, LARGEST = 2, 100_000


@pytest.fixture(scope="module")
def tight_portal(tmp_path_factory):
    portal = Portal(tmp_path_factory.mktemp("tight"), "--no-worker")
    portal.env |= {"AGENTPAUSE_RATE_LIMIT": str(RATE), "AGENTPAUSE_MAX_BODY_BYTES": str(LARGEST)}
    yield portal.start()
    portal.close()


def first_refusal(send):
    return next(answer for answer in (send() for _ in range(1000)) if answer.status_code == 429)


def test_a_lane_allows_a_burst_and_then_its_rate(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(lanes.time, "monotonic", lambda: now[0])
    lane, admitted = lanes.Lane(rate=10), []
    for seconds in (0, 0.5, 3600):
        now[0] += seconds
        admitted.append(sum(lane.admits() for _ in range(100)))
    assert admitted == [20, 5, 20]


@pytest.mark.one_database
def test_a_token_over_its_rate_is_told_when_to_return_and_others_are_served(tight_portal):
    team = Team(tight_portal)
    run, owner = team.agent.open(), team.owner
    refused = first_refusal(lambda: team.agent.request("GET", f"/runs/{run.id}"))
    assert (refused.json()["code"], refused.headers["Retry-After"]) == ("rate_limited", "1")
    assert owner.control(run, "pause")["status"] == "pausing"
    eventually(lambda: team.agent.request("GET", f"/runs/{run.id}").status_code == 200)


def test_every_spelling_of_a_token_has_one_lane():
    every = lanes.Lanes()
    every.welcome(b"Bearer ap_1_2")
    found = {every.of(header) for header in (b"Bearer ap_1_2", b"bearer   ap_1_2", b"BEARER \xa0ap_1_2\t")}
    assert len(found) == 1
    assert every.of(b"Bearer ap_1_3") is every.strangers not in found


@pytest.mark.one_database
def test_a_guessed_secret_uses_up_nobodys_rate(tight_portal):
    team = Team(tight_portal)
    run = team.agent.open()
    guess = {"Authorization": f"Bearer {team.agent.token[:-64]}{'0' * 64}"}
    assert {tight_portal.send("GET", "/api/v1/runs", headers=guess).status_code for _ in range(50)} == {401}
    assert run.status == "running"


@pytest.mark.one_database
@pytest.mark.slow
def test_the_client_waits_out_the_limit(tight_portal):
    agent = Agent(tight_portal.url, Team(tight_portal).agent.token)
    with agent.run(key="many", intent="Remember much") as run:
        assert [run.memo(f"m{n}", lambda n=n: n) for n in range(8)] == list(range(8))
    agent.close()


@pytest.mark.one_database
def test_large_bodies_under_way_are_bounded_for_each_token(tight_portal):
    team = Team(tight_portal)
    run, other = team.agent.open(), team.subagent().open()
    path, body = f"/runs/{run.id}/memos", json.dumps({"key": "k", "value": "x" * (LARGEST - 100)})
    with ExitStack() as stack:
        unfinished = (tight_portal, run.agent.token, "POST", path, body[:-1], len(body))
        uploads = [stack.enter_context(raw_request(*unfinished)) for _ in range(3)]
        (refused,) = select.select(uploads, [], [], 60)[0]
        assert answer_on(refused)["code"] == "too_much_at_once"
        assert other.post("memos", **json.loads(body))["key"] == "k"
        for upload in set(uploads) - {refused}:
            upload.sendall(body[-1].encode())
            assert answer_on(upload)["key"] == "k"
    eventually(lambda: run.agent.request("POST", path, content=body).status_code == 200)


@pytest.mark.slow
def test_a_persons_pause_overtakes_a_flood(portal, live_team):
    run, owner = live_team.agent.open(), live_team.owner
    flooded = [run.child() for _ in range(10)]
    owner.get(f"/runs/{run.id}")
    with ExitStack() as stack:
        # Each lacks its last byte, so that all of them come to be queued at one moment.
        bodies = [json.dumps({"key": f"m{n}", "value": n}) for n in range(300)]
        flood = [
            raw_request(portal, run.agent.token, "POST", f"/runs/{flooded[n % 10].id}/memos", body[:-1], len(body))
            for n, body in enumerate(bodies)
        ]
        pause = json.dumps({"reason": "It floods the portal", "grace_seconds": 0})
        pausing = raw_request(portal, owner.token, "POST", f"/runs/{run.id}/pause", pause[:-1], len(pause))
        assert answer_on(stack.enter_context(raw_request(portal, owner.token, "GET", "/token")))  # all are accepted
        portal.process.send_signal(signal.SIGSTOP)
        try:
            for connection in (*flood, pausing):
                stack.enter_context(connection).sendall(b"}")
        finally:
            portal.process.send_signal(signal.SIGCONT)
        assert answer_on(pausing)["status"] == "pausing"
        statuses = [answer_on(connection)["status"] for connection in flood]
    assert statuses.count("running") < len(flood) / 2


def test_uploads_without_a_valid_token_use_up_no_tokens_budget():
    every, largest = lanes.Lanes(), settings.AGENTPAUSE_MAX_BODY_BYTES
    for header in (b"", b"Bearer made-up"):
        assert [every.of(header).budget.resize(0, largest) for _ in range(20)].count(True) == 2
    tokens = [b"Bearer %d" % n for n in range(9)]
    for header in tokens:
        every.welcome(header)
    assert [every.of(header).budget.resize(0, largest) for header in tokens] == [True] * 8 + [False]


@pytest.mark.one_database
def test_forms_that_stall_keep_nobody_from_the_pages(portal):
    head = f"Host: 127.0.0.1\r\nCookie: csrftoken={'a' * 32}\r\nContent-Type: application/x-www-form-urlencoded"
    with ExitStack() as stack:
        for _ in range(2 * pages.THREADS):
            stalled = stack.enter_context(socket.create_connection(("127.0.0.1", portal.port)))
            stalled.sendall(f"POST /admin/login/ HTTP/1.1\r\n{head}\r\nContent-Length: 99\r\n\r\na=".encode())
        assert portal.send("GET", "/admin/login/").status_code == 200
        assert not select.select([stalled], [], [], 0)[0]


def test_a_body_that_never_ends_is_refused_and_frees_its_budget(monkeypatch):
    monkeypatch.setattr(bodies, "SECONDS", 0.01)
    budget, parts = bodies.Budget(50_000), [{"type": "http.request", "body": b"x" * 50_000, "more_body": True}]

    async def receive():
        return parts.pop() if parts else await asyncio.Future()

    async def read():
        async with bodies.held({"headers": []}, receive, 100_000, budget):
            pass

    with ThreadPoolExecutor(1) as thread, pytest.raises(bodies.Refused) as refused:
        thread.submit(asyncio.run, read()).result()
    assert (refused.value.response.status_code, budget.resize(0, 50_000)) == (408, True)


@pytest.mark.one_database
def test_a_token_may_hold_only_its_share_of_waiters_and_sockets(own_portal):
    own_portal.env["AGENTPAUSE_MAX_WAITERS"] = "4"
    team = Team(own_portal.start())
    run, token = team.agent.open(), team.agent.token
    poll, url = f"/runs/{run.id}?after=99&wait=60", f"ws://127.0.0.1:{own_portal.port}/ws/runs/{run.id}"
    with ExitStack() as stack:
        polls = [stack.enter_context(raw_request(own_portal, token, "GET", poll)) for _ in range(3)]
        [refused], _, _ = select.select(polls, [], [], 30)
        assert b"429" in refused.recv(12)
        assert team.agent.get(poll, 429)["code"] == "too_many_waiting"
        assert team.owner.get(poll.replace("wait=60", "wait=1"))["id"] == run.id

        def first_message(token):
            reader = connect(url, additional_headers={"Authorization": f"Bearer {token}"}, proxy=None)
            return json.loads(stack.enter_context(reader).recv(30))["type"]

        assert {first_message(token) for _ in range(256)} == {"run.opened"}
        with pytest.raises(ConnectionClosed, match="1013"):
            first_message(token)
        assert first_message(team.owner.token) == "run.opened"
