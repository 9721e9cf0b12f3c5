"""A real PostgreSQL stops or hangs under a real portal."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from agentpause_client import Agent, Unavailable
from tests.faults.outages import assert_recovers, assert_unavailable, hook, mcp, portal_on, signed_in, submit
from tests.support.portal import eventually, together
from tests.support.postgresql import throwaway_server
from tests.support.team import REFUND, Team

pytestmark = [pytest.mark.one_database, pytest.mark.needs("ps"), pytest.mark.slow]

FREEZE_IN_A_WRITE = """
import os, signal
from approvals.commands import locks
with locks.writing(exclusive=True):
    print("locked", flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)
"""


@pytest.fixture(scope="module")
def server(postgresql_programs):
    with throwaway_server(postgresql_programs) as server:
        yield server


@pytest.fixture(scope="module")
def shared_portal(server, tmp_path_factory):
    """Through `portal`, each test also fails if a traceback was logged."""
    with portal_on(tmp_path_factory.mktemp("outages"), server.url) as portal:
        yield portal


@contextmanager
def stopped(server, mode):
    server.stop(mode)
    try:
        yield
    finally:
        server.start()


@pytest.mark.parametrize("outage", [partial(stopped, mode="immediate"), lambda s: s.frozen()], ids=["stops", "hangs"])
def test_every_door_answers_503_and_the_portal_recovers_when_the_database(outage, server, portal):
    team = Team(portal)
    run, owner = team.agent.open(), team.owner
    held = run.ask("refund", REFUND)
    with closing(signed_in(portal, team)) as browser:
        doors = [
            lambda: portal.send("GET", "/healthz"),
            lambda: team.agent.request("GET", f"/runs/{run.id}", params={"after": held["seq"], "wait": 1}),
            lambda: team.agent.request("POST", f"/runs/{run.id}/memos", {"key": "plan", "value": 1}),
            lambda: owner.request("POST", f"/runs/{run.id}/abort", {"reason": "Testing"}),
            lambda: hook(team.agent),
            lambda: mcp(portal, owner, "tools/list"),
            lambda: browser.get("/admin/"),
            lambda: submit(browser, "/admin/logout/"),
        ]
        with outage(server):
            # More requests than the portal has threads.
            for response in together(*doors * 4):
                assert_unavailable(response)
            assert browser.get("/static/portal/frame.css").status_code == 200
        assert_recovers(portal, team)
        assert eventually(lambda: browser.get("/admin/", follow_redirects=True).is_success)
        assert "/login/" not in browser.get("/admin/", follow_redirects=True).url.path
    assert (run.status, run.read()["seq"]) == ("waiting", held["seq"])


def test_a_socket_and_a_waiting_client_go_on_after_a_restart(server, portal, ledger):
    team = Team(portal)
    owner, followed = team.owner, team.agent.open()
    agent, hasty = (Agent(portal.url, team.agent.token, patience=seconds) for seconds in (120, 0.2))

    @agent.tool
    def refund(order, amount):
        ledger.append(amount)

    def work(key, amount):
        with agent.run(key, intent="Refund", wait=120):
            refund("ORD-3300", amount)

    with closing(agent), closing(hasty), ThreadPoolExecutor() as pool:
        waiting = pool.submit(work, "waits through it", 180)
        [approval] = eventually(lambda: owner.get("/approvals")["results"])
        following = pool.submit(follow, portal, owner, followed, until="memo.stored")
        with stopped(server, "fast"):
            starting = pool.submit(work, "starts in it", 20)
            with pytest.raises(Unavailable, match="503"), hasty.run("gives up", intent="Refund"):
                ledger.append("ran without the portal")
        starting.result(120)
        assert_recovers(portal, team)
        owner.decide(approval["token"], "approve")
        followed.post("memos", key="plan", value=1)
        waiting.result(120)
        assert (ledger, following.result(120)) == ([20, 180], ["run.opened", "memo.stored"])


def follow(portal, caller, run, until):
    """As the pages do: a socket that the portal closes is opened again."""
    types, headers = [], {"Authorization": f"Bearer {caller.token}"}

    def listen():
        url = f"ws://127.0.0.1:{portal.port}/ws/runs/{run.id}?after={len(types)}"
        try:
            with connect(url, additional_headers=headers, proxy=None) as socket:
                while until not in types:
                    types.append(json.loads(socket.recv(timeout=120))["type"])
        except (ConnectionClosed, InvalidStatus):
            return None
        return types

    return eventually(listen, 120)


def test_a_process_that_freezes_in_a_write_does_not_keep_its_locks(portal):
    agent = Team(portal).agent
    command = [sys.executable, "-m", "agentpause", "shell", "--no-imports", "-c", FREEZE_IN_A_WRITE]
    with subprocess.Popen(command, env=portal.env, stdout=subprocess.PIPE, text=True) as frozen:
        try:
            assert frozen.stdout.readline() == "locked\n"
            os.waitpid(frozen.pid, os.WUNTRACED)
            assert agent.open().status == "running"
        finally:
            frozen.kill()
    assert "held locks and had stopped responding" in portal.log


def test_a_statement_that_is_only_slow_is_waited_for(portal):
    slow = "from django.db import connection; print(connection.cursor().execute('SELECT 7, pg_sleep(4)').fetchone()[0])"
    assert portal.run("shell", "--no-imports", "-c", slow).stdout == "7\n"
