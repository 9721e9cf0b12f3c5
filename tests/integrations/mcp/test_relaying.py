"""What the gateway passes on besides a tool's call, and the odd things that real servers send."""

import asyncio
import json
import sys
from pathlib import Path

import pytest
from mcp import MCPError, types

from tests.integrations.mcp.kit import GATEWAY, Server, Wire, gateway_token, official, text
from tests.support.api import Run
from tests.support.team import Team

PLAIN = [sys.executable, str(Path(__file__).with_name("plain_server.py"))]
MENDED = "Sorry \ufffd, \U0001f600 \\ud83d"
pytestmark = pytest.mark.filterwarnings("ignore::mcp.shared.exceptions.MCPDeprecationWarning")


async def told_of_a_change(client, heard, tool):
    """Calls the tool, which changes the list."""
    if client.protocol_version == "2025-11-25":
        await client.list_tools()
        await client.call_tool(tool)
        return await asyncio.wait_for(heard.wait(), 30)
    async with client.listen(tools_list_changed=True) as changes:
        await client.call_tool(tool)
        return bool(await asyncio.wait_for(anext(aiter(changes)), 30))


def hearing():
    heard = asyncio.Event()

    async def handler(message):
        if isinstance(message, types.ToolListChangedNotification):
            heard.set()

    return heard, handler


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_over_stdio_roots_and_changes_are_relayed_and_odd_tools_and_texts_harm_nothing(stdio, mode):
    async def talk():
        roots, (heard, handler) = ["file:///shop"], hearing()

        async def list_roots(context):
            return types.ListRootsResult(roots=[types.Root(uri=uri) for uri in roots])

        async with official(
            (["--", *PLAIN], stdio[1]), mode=mode, list_roots_callback=list_roots, message_handler=handler
        ) as client:
            listed = [tool.name for tool in (await client.list_tools()).tools]
            assert listed == ["untyped", "lists", "cut", "roots", "turn_away"]
            assert json.loads(text(await client.call_tool("roots"))) == ["file:///shop"]
            roots.append("file:///bank")
            if mode == "legacy":
                await client.send_roots_list_changed()
            assert json.loads(text(await client.call_tool("roots"))) == roots
            assert text(await client.call_tool("cut")) == MENDED
            assert await told_of_a_change(client, heard, "untyped")

    asyncio.run(talk())


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_over_http_progress_and_changes_are_relayed(gateway, token, mode):
    async def talk():
        progress, (heard, handler) = [], hearing()

        async def note(*said):
            progress.append(said)

        async with official(gateway.url, token, mode=mode, message_handler=handler) as client:
            await client.call_tool("restock", progress_callback=note)
            assert progress == [(1, 2, "Half way")]
            assert await told_of_a_change(client, heard, "restock")

    asyncio.run(talk())


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_resources_and_prompts_are_reads_that_policy_sees(team, gateway, token, mode):
    async def talk():
        async with official(gateway.url, token, mode=mode) as client:
            [resource], [prompt] = (await client.list_resources()).resources, (await client.list_prompts()).prompts
            assert (await client.get_prompt(prompt.name, {"order": "A"})).messages[0].content.text == "Apologise for A"
            with pytest.raises(MCPError, match="held, not run"):
                await client.read_resource(resource.uri)
            [held] = [a for a in team.owner.get("/approvals", status="pending")["results"] if "uri" in a["args"]]
            team.owner.decide(held["token"], "approve")
            assert (await client.read_resource(resource.uri)).contents[0].text == "private"
            with pytest.raises(MCPError, match="had no effect"):
                await client.read_resource("shop://nothing")
            return Run(team.agent, held["run"])

    rules = team._settings["bot"]["policy"]["rules"]
    team.set_rules(
        *rules, {"name": "people", "tool": "resources/read", "when": "args.uri.contains('cust')", "then": "ask"}
    )
    try:
        steps = [(step["tool"], step["state"]) for step in asyncio.run(talk()).steps().values()]
    finally:
        team.set_rules(*rules)
    assert steps == [("prompts/get", "done"), ("resources/read", "done"), ("resources/read", "failed")]


def test_a_call_that_an_http_server_turns_away_keeps_its_approval(portal, tmp_path):
    team, status = Team(portal), tmp_path / "status"
    team.set_rules({"name": "held", "tool": "turn_away", "then": "ask"})
    env = {"AGENTPAUSE_URL": portal.url, "AGENTPAUSE_TOKEN": team.agent.token}
    with (
        Server([*PLAIN, "PORT"], {}) as upstream,
        Server([GATEWAY, "--port", "PORT", "--wait", "0", "--url", upstream.url], env) as gateway,
    ):
        wire = Wire(gateway.url, gateway_token(team))

        def call(answered_with):
            status.write_text(str(answered_with))
            return text(wire.ask("tools/call", False, name="turn_away", arguments={"status": str(status)}))

        def approve():
            team.owner.decide(team.owner.get("/approvals", status="pending")["results"][0]["token"], "approve")

        assert text(wire.ask("tools/call", False, name="cut")) == MENDED
        call(200)
        approve()
        assert all("held, not run" in (said := call(code)) and f"HTTP {code}" in said for code in (401, 403, 429))
        assert call(200) == "Done"
        call(200)
        approve()
        assert "Nobody knows whether" in call(500)
