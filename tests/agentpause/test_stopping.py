"""Liveness, readiness, and what SIGTERM does to the requests that are open."""

import asyncio
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest
import uvicorn
import websockets
from websockets.exceptions import ConnectionClosed
from websockets.frames import Frame, Opcode
from websockets.sync.client import connect

from agentpause.server import WebSocket
from tests.agentpause.kit import call
from tests.support.metrics import scrape
from tests.support.portal import eventually
from tests.support.processes import children_of, is_running
from tests.support.team import REFUND, Team


def test_liveness_needs_no_database_and_no_thread(monkeypatch):
    monkeypatch.setattr(ThreadPoolExecutor, "submit", None)
    assert call("/livez").status == 200


@pytest.mark.needs("ps")
@pytest.mark.slow
def test_sigterm_fails_readiness_then_releases_waiters_finishes_a_write_and_exits_0(own_portal):
    own_portal.env["AGENTPAUSE_DRAIN_SECONDS"] = "5"
    team = Team(own_portal.start())
    run, bearer = team.agent.open(), f"Bearer {team.agent.token}"
    held, body = run.ask("refund", REFUND), json.dumps({"key": "last", "value": 1}).encode()
    head = f"POST /api/v1/runs/{run.id}/memos HTTP/1.1\r\nHost: localhost\r\nAuthorization: {bearer}\r\n"
    address = f"ws://127.0.0.1:{own_portal.port}/ws/changes"
    with (
        ThreadPoolExecutor() as pool,
        connect(address, additional_headers={"Authorization": bearer}, proxy=None, open_timeout=60) as follower,
        socket.create_connection(("127.0.0.1", own_portal.port), 60) as writer,
    ):
        writer.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body[:5])
        waiter = pool.submit(team.agent.get, f"/runs/{run.id}", after=held["seq"], wait=60)
        eventually(lambda: scrape(own_portal, team.auditor)["waiters long_poll"])
        assert scrape(own_portal, team.auditor)["waiters socket"] == 1
        below = children_of(own_portal.process.pid)

        own_portal.process.terminate()
        eventually(lambda: own_portal.send("GET", "/healthz").status_code == 503)
        assert (own_portal.send("GET", "/livez").status_code, run.status) == (200, "waiting")
        assert waiter.result(30)["status"] == "waiting"
        with pytest.raises(ConnectionClosed) as closed:
            list(iter(lambda: follower.recv(30), None))
        assert closed.value.rcvd.code == 1012  # "service restart"
        writer.sendall(body[5:])
        assert writer.recv(20).startswith(b"HTTP/1.1 20")

    assert own_portal.process.wait(60) == 0
    assert (bool(below), [pid for pid in below if is_running(pid)]) == (True, [])
    assert "ERROR" not in own_portal.log
    assert '"last"' in own_portal.command("audit", "export").replace("\\", "")


def test_a_socket_that_was_closed_a_moment_ago_does_not_cut_the_stop_short():
    async def accept(scope, receive, send):
        await receive()
        await send({"type": "websocket.accept"})
        await receive()

    async def close_and_stop():
        server = uvicorn.Server(uvicorn.Config(accept, ws=WebSocket, port=0, lifespan="off", log_config=None))
        server.capture_signals = nullcontext
        serving = asyncio.create_task(server.serve())
        while not server.started:
            await asyncio.sleep(0.01)
        port = server.servers[0].sockets[0].getsockname()[1]
        async with websockets.connect(f"ws://127.0.0.1:{port}", proxy=None):
            [connection] = server.server_state.connections
            connection.data_received(Frame(Opcode.CLOSE, b"").serialize(mask=True))
            await server.shutdown()
        serving.cancel()
        return server.server_state.connections

    assert asyncio.run(close_and_stop()) == set()
