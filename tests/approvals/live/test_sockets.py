import json

import httpx2
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.support.team import REFUND


@pytest.fixture
def socket_to(portal):
    def open_socket(path, caller=None, **headers):
        if caller:
            headers["Authorization"] = f"Bearer {caller.token}"
        return connect(f"ws://127.0.0.1:{portal.port}{path}", additional_headers=headers, proxy=None)

    return open_socket


def receive(socket):
    return json.loads(socket.recv(timeout=30))


def session_cookie(portal, team):
    with httpx2.Client(base_url=portal.url) as browser:
        csrf = browser.get("/admin/login/").cookies["agentpause_csrf"]
        form = {"username": team.name("owner"), "password": team.password_for("owner"), "csrfmiddlewaretoken": csrf}
        return f"agentpause_session={browser.post('/admin/login/', data=form).cookies['agentpause_session']}"


def test_a_runs_socket_catches_up_from_a_seq_and_then_follows(live_team, socket_to):
    run = live_team.agent.open()
    held = run.ask("refund", REFUND)
    with socket_to(f"/ws/runs/{run.id}?after=1", live_team.owner) as socket:
        lines = [receive(socket) for _ in range(held["seq"] - 1)]
        live_team.owner.decide(held, "approve")
        lines.append(receive(socket))
    assert lines == run.journal()[1:]


def test_it_carries_what_the_background_worker_writes(live_team, socket_to):
    run = live_team.agent.open()
    granted = run.ask("deploy", lease_seconds=1)
    with socket_to(f"/ws/runs/{run.id}?after={granted['seq']}", live_team.agent) as socket:
        assert receive(socket)["type"] == "lease.lapsed"


@pytest.mark.parametrize("how", ["token revoked", "no longer a backup"])
def test_it_closes_when_access_is_withdrawn(live_team, socket_to, how):
    run = live_team.agent.open()
    with socket_to(f"/ws/runs/{run.id}", live_team.backup) as socket:
        receive(socket)
        if how == "token revoked":
            live_team.portal.command("token", "revoke", live_team.backup.token)
        else:
            live_team.configure(backups=[])
        with pytest.raises(ConnectionClosed) as closed:
            receive(socket)
    assert closed.value.rcvd.code == 4403


def test_it_opens_only_for_those_who_may_see_the_run_from_the_portals_own_pages(portal, live_team, socket_to):
    path, cookie = f"/ws/runs/{live_team.agent.open().id}", session_cookie(portal, live_team)
    with socket_to(path, Cookie=cookie, Origin=portal.url) as socket:
        assert receive(socket)["type"] == "run.opened"

    attempts = [
        lambda: socket_to(path),
        lambda: socket_to(path, live_team.outsider),
        lambda: socket_to(path, Cookie=cookie),
        lambda: socket_to(path, Cookie=cookie, Origin="http://elsewhere.example"),
        lambda: socket_to(f"{path}?after=x", live_team.owner),
        lambda: socket_to("/ws/nowhere", live_team.owner),
    ]
    for attempt in attempts:
        with pytest.raises(InvalidStatus, match="403"), attempt():
            pass


def test_the_changes_socket_names_only_trees_that_the_caller_may_see(live_team, socket_to):
    helper, agent = live_team.subagent(), live_team.agent
    with socket_to("/ws/changes", live_team.owner) as socket:
        assert receive(socket) == {"trees": None}
        helper.open()
        run = agent.open()
        while (trees := receive(socket)["trees"]) is None:
            run.act([], "email", key=str(run.read()["seq"]))
    assert trees == [run.id]
