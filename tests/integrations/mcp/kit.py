"""Gateways in processes of their own, and the two clients behind one face."""

import asyncio
import json
import os
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager, nullcontext
from pathlib import Path

import fastmcp
import fastmcp_tasks  # noqa: F401 (importing it makes FastMCP's client declare tasks)
import httpx2
import mcp
from fastmcp.client.transports import StdioTransport
from mcp.client.streamable_http import streamable_http_client

from tests.support import mcp_tasks
from tests.support.portal import eventually, free_port

GATEWAY = str(Path(sys.executable).with_name("agentpause-gateway"))
UPSTREAM = [sys.executable, str(Path(__file__).with_name("upstream_server.py"))]
OVER_STDIO = ["--env", "LEDGER", "--", *UPSTREAM]


class Ledger:
    def __init__(self, directory):
        self.path = directory / "ledger.jsonl"
        self.path.touch()

    def paid(self, order):
        return [
            entry["amount"] for entry in map(json.loads, self.path.read_text().splitlines()) if entry["order"] == order
        ]

    def let_finish(self, order):
        self.path.with_name(order).touch()

    @contextmanager
    def slow_listing(self):
        """Gives a function that says whether the upstream is stuck in listing its tools."""
        (slow := self.path.with_name("slow")).touch()
        try:
            yield slow.read_text
        finally:
            slow.rename(slow.with_name("was-slow"))


class Server:
    """A process that listens on a loopback port, which takes the place of PORT in its command."""

    def __init__(self, command, env, log=None):
        self._log = log
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/mcp"
        self._command = [str(self.port) if word == "PORT" else word for word in command]
        self._env = {**os.environ, **env}

    def start(self, *flags):
        with self._log.open("a") if self._log else nullcontext() as log:
            self.process = subprocess.Popen([*self._command, *flags], env=self._env, stderr=log)
        eventually(lambda: self.process.poll() is not None or self.is_listening(), 90)
        assert self.process.poll() is None
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    __enter__ = start

    def __exit__(self, *exception):
        self.process.terminate()
        self.process.wait(60)

    def is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Wire:
    """A client that shows the replies as they were sent."""

    def __init__(self, url, token):
        self._url, self._token = url, token

    def post(self, method, tasks=True, headers=None, **params):
        body, usual = mcp_tasks.request(method, params, tasks=tasks)
        headers = {**usual, "Authorization": f"Bearer {self._token}", **(headers or {})}
        return httpx2.post(self._url, json=body, headers=headers, timeout=90, trust_env=False)

    def ask(self, method, tasks=True, **params):
        reply = self.post(method, tasks, **params).json()
        return reply.get("result", reply.get("error"))

    def refund(self, order, amount=180, tasks=False, **more):
        return self.ask("tools/call", tasks, name="refund", arguments={"order": order, "amount": amount, **more})

    def get(self, task):
        return self.ask("tasks/get", taskId=task["taskId"])

    def result(self, task):
        return eventually(lambda: self.get(task).get("result"))


def gateway_token(team, *flags):
    return team.caller("agent", "bot", "--scope", "gateway", *flags).token


def text(result):
    blocks = result["content"] if isinstance(result, dict) else [block.model_dump() for block in result.content]
    return "\n".join(block["text"] for block in blocks)


def pending(team, order):
    found = team.owner.get("/approvals", status="pending")["results"]
    return [approval for approval in found if approval["args"].get("order") == order]


def decide(team, order, decision, amount=90):
    [approval] = eventually(lambda: pending(team, order))
    steer = {"args": {"order": order, "amount": amount}} if decision == "steer" else {}
    team.owner.decide(approval["token"], decision, **steer)
    return approval


async def deciding(team, order, decision):
    return await asyncio.to_thread(decide, team, order, decision)


@asynccontextmanager
async def official(target, token=None, **options):
    """`target` is a URL, or the gateway's arguments and environment."""
    if isinstance(target, str):
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=90, trust_env=False) as http,
            mcp.Client(streamable_http_client(target, http_client=http), **options) as client,
        ):
            yield client
    else:
        async with mcp.Client(
            mcp.StdioServerParameters(command=GATEWAY, args=target[0], env=target[1]), **options
        ) as client:
            yield client


def fast(target, token=None):
    if isinstance(target, str):
        return fastmcp.Client(target, auth=token)
    return fastmcp.Client(StdioTransport(GATEWAY, target[0], env=target[1], keep_alive=False))
