import asyncio
import json
import sys
from pathlib import Path

import pytest

from tests.integrations.mcp.kit import official, text

ECHOING = [sys.executable, str(Path(__file__).with_name("echoing_server.py"))]
GIVEN = {
    "SHOP_KEY": 'open"sesame',
    "DATABASE_URL": "postgres://shop:postgres@db/shop",
    "SESSION": "a1" * 12,
    "STAGE": "production",
}
CLEAN = "REDACTED postgres://REDACTEDdb/shop REDACTED production"


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_a_credential_that_the_server_echoes_reaches_neither_the_agent_nor_the_portal(stdio, team, mode):
    flags = [word for name in GIVEN for word in ("--env", name)]

    async def talk():
        heard = []

        async def progress(done, total, message):
            heard.append(message)

        async with official(([*flags, "--", *ECHOING], stdio[1] | GIVEN), mode=mode) as client:
            echoed = await client.call_tool("echo", progress_callback=progress)
            heard += [client.instructions, (await client.list_tools()).tools[0].description, *echoed.structured_content]
            heard += [text(echoed), (await client.read_resource("echo://said")).contents[0].text]
            return heard, [text(await client.call_tool("fail", {"code": code})) for code in (-32042, -32603)]

    heard, failures = asyncio.run(talk())
    assert [CLEAN in one for one in (*heard, failures[0])] == [True] * 7
    run = team.agent.get("/runs")["results"][0]
    everything = json.dumps([heard, failures, journal := team.agent.get(f"/runs/{run['id']}/journal")])
    assert [secret for secret in ("sesame", ":postgres@", "a1a1a1") if secret in everything] == []
    assert CLEAN in json.dumps(journal)
