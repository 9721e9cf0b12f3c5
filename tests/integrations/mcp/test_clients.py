"""Real clients, through the gateway and at the portal's /mcp."""

import asyncio
import json
import os
import re
import subprocess
import sys

import pytest
from fastmcp_tasks import call_tool_task
from fastmcp_tasks.client import TasksClientExtension
from fastmcp_tasks.client_models import ClientGetTaskResult, GetTaskRequest, GetTaskRequestParams

from tests.integrations.mcp.kit import UPSTREAM, Server, Wire, deciding, fast, official, text
from tests.support.api import Caller, fresh
from tests.support.manual import Terminal, fill, snippet

PAID = {"approve": [180], "deny": [], "steer": [90]}
TOLD = {"approve": "180", "deny": "A person denied it: Checked the order", "steer": "A person changed this call"}


@pytest.fixture(params=["stdio", "http"])
def target(request):
    return request.getfixturevalue("stdio") if request.param == "stdio" else request.getfixturevalue("gateway").url


def check(result, decision, paid):
    assert (paid, result.is_error, TOLD[decision] in text(result)) == (PAID[decision], decision == "deny", True)
    assert result.structured_content == ({"amount": paid[0]} if paid else None)


@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_official_client_is_held_and_retries(team, target, token, ledger, mode, version):
    async def main():
        async with official(target, token, mode=mode) as client:
            assert (client.protocol_version, client.instructions) == (version, "Be kind.")
            names = {tool.name for tool in (await client.list_tools()).tools}
            assert names == {"refund", "surroundings", "look_up", "restock"}
            for decision in PAID:
                args = {"order": (order := fresh()), "amount": 180}
                held = await client.call_tool("refund", args)
                assert (held.is_error, "held, not run" in text(held)) == (True, True)
                await deciding(team, order, decision)
                assert ledger.paid(order) == []
                check(await client.call_tool("refund", args), decision, ledger.paid(order))
                again = TOLD["deny"] if decision == "deny" else "held, not run"
                assert again in text(await client.call_tool("refund", args))
                assert ledger.paid(order) == PAID[decision]
            assert client.server_capabilities.resources is not None

    asyncio.run(main())


def test_fastmcp_waits_on_a_task(team, target, token, ledger):
    async def main():
        async with fast(target, token) as client:
            assert client.session.protocol_version == "2026-07-28", "it gave up on discovery, and so has no tasks"
            for decision in PAID:
                task = await call_tool_task(
                    client, "refund", {"order": (order := fresh()), "amount": 180}, raise_on_error=False
                )
                assert ((await task.status()).status, ledger.paid(order)) == ("working", [])
                await deciding(team, order, decision)
                check(await task.result(), decision, ledger.paid(order))
            call = client.call_tool("refund", {"order": (order := fresh()), "amount": 180})
            result, _ = await asyncio.gather(call, deciding(team, order, "steer"))
            assert (result.data.amount, ledger.paid(order)) == (90, [90])

    asyncio.run(main())


def test_a_task_outlasts_a_stdio_gateway_which_keeps_the_token_from_its_child(team, stdio, ledger, order):
    token = stdio[1]["AGENTPAUSE_TOKEN"]

    async def main():
        async with fast(stdio) as client:
            task = await call_tool_task(client, "refund", {"order": order, "amount": 180})
            seen = text(await client.call_tool("surroundings"))
        assert (token in seen, "AGENTPAUSE" in seen, "LEDGER" in json.loads(seen)["env"]) == (False, False, True)
        await deciding(team, order, "approve")
        async with official(stdio, extensions=[TasksClientExtension()]) as client:
            request = GetTaskRequest(params=GetTaskRequestParams(task_id=task.task_id))
            while (found := await client.session.send_request(request, ClientGetTaskResult)).status == "working":
                await asyncio.sleep(0.05)
        assert (found.result["structuredContent"], ledger.paid(order)) == ({"amount": 180}, [180])

    asyncio.run(main())


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_client_that_gave_up_gets_the_result_when_it_retries(team, gateway, token, ledger, order, mode):
    async def main():
        args = {"order": order, "amount": 50, "then": "linger"}
        async with official(gateway.url, token, mode=mode) as client:
            first = asyncio.create_task(client.call_tool("refund", args))
            while not ledger.paid(order):
                await asyncio.sleep(0.02)
            first.cancel()
            await asyncio.wait([first])
            await client.call_tool("surroundings")  # by now the gateway has seen the cancellation
            ledger.let_finish(order)
            while team.owner.get("/runs", limit=1)["results"][0]["in_flight"]:
                await asyncio.sleep(0.02)
            again = await client.call_tool("refund", args)
        assert (again.structured_content, ledger.paid(order)) == ({"amount": 50}, [50])
        assert "did not run again" in text(again)

    asyncio.run(main())


def test_both_clients_read_a_dormant_run_as_working(team, portal):
    run, url = team.agent.open(), f"{portal.url}/mcp"
    run.sleep(team.backup.name)

    async def main():
        async with official(url, team.agent.token, extensions=[TasksClientExtension()]) as client:
            created = await client.session.call_tool("watch_run", {"run_id": run.id}, allow_claimed=True)
            request = GetTaskRequest(params=GetTaskRequestParams(task_id=created.task_id))
            tasks = [await client.session.send_request(request, ClientGetTaskResult)]
        for mode in ("auto", "legacy"):
            async with official(url, team.agent.token, mode=mode) as client:
                assert (await client.call_tool("watch_run", {"run_id": run.id})).structured_content[
                    "state"
                ] == "dormant"
        async with fast(url, team.agent.token) as client:
            watch = await call_tool_task(client, "watch_run", {"run_id": run.id})
            tasks.append(await watch.status())
            run.post("finish", outcome="completed", result="Restocked")
            assert (await watch.result()).structured_content["result"] == "Restocked"
        for task in tasks:
            payload = task.meta["agentpause/dormancy"]
            assert (task.status, payload["state"], payload["resumeCondition"]) == ("working", "dormant", "They reply")

    asyncio.run(main())


def test_the_example_of_watching_runs(team, portal):
    run = team.agent.open()
    run.sleep(team.backup.name)
    reader = team.caller("person", "owner", "--scope", "read")
    env = {**os.environ, "AGENTPAUSE_URL": portal.url, "AGENTPAUSE_TOKEN": reader.token}
    command = [sys.executable, "-c", snippet("agents/watchers.md", "watch_run"), run.id]
    assert subprocess.check_output(command, env=env, text=True) == "working dormant\n"


def test_the_how_to_holds_a_refund_in_one_gateway_and_pays_it_in_the_next(portal, tmp_path):
    terminal, call = Terminal(portal, tmp_path), snippet("agents/mcp-gateway.md", "ask_for_refund.py")
    terminal.run(snippet("agents/mcp-gateway.md", "agentpause apply"))
    held = terminal.run(call)
    assert ("held, not run" in held, (tmp_path / "ledger.jsonl").exists()) == (True, False)
    lead = Caller(portal.send, "support-lead", portal.command("token", "create", "--person", "support-lead").strip())
    lead.decide(re.search(r"approval (\S+),", held)[1], "approve")
    assert terminal.run(call) == "Refunded $180 for ORD-3300\n"
    assert json.loads((tmp_path / "ledger.jsonl").read_text()) == {"order": "ORD-3300", "amount": 180}


def test_the_how_to_keeps_the_upstreams_key_from_the_caller(team, portal, ledger, tmp_path):
    (tmp_path / "gateway.token").write_text(team.agent.token)
    (tmp_path / "shop.key").write_text("shop-key")
    terminal, upstream = Terminal(portal, tmp_path), Server([*UPSTREAM, "PORT"], {"LEDGER": str(ledger.path)})
    export, start = snippet("agents/mcp-gateway.md", "--header").splitlines()
    terminal.run(fill(export, {"https://portal.example.com": portal.url}))
    start = fill(start, {"8100": "$0", "https://shop.example.com/mcp": upstream.url})
    token = terminal.run(fill(snippet("agents/mcp-gateway.md", "--scope gateway"), {"shop-bot": team.agent.name}))
    with upstream, Server([*terminal.command(f"exec {start}"), "PORT"], terminal.env) as gateway:
        seen = text(Wire(gateway.url, token.strip()).ask("tools/call", name="surroundings"))
    assert json.loads(seen)["backwards"][::-1] == "Bearer shop-key"
