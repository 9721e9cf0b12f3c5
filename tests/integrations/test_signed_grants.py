"""Signed grants at a FastAPI service, as the manual has it."""

import httpx2
from fastapi import FastAPI, Form, Request
from fastapi.testclient import TestClient

from agentpause_client.signed_grants import Verifier
from tests.integrations.mcp.kit import Server
from tests.support.manual import Terminal, fill, is_taken_from, snippet
from tests.support.portal import ROOT


def test_the_how_to_pays_only_with_a_grant(portal, tmp_path, monkeypatch):
    example = "examples/signed-grants"
    assert is_taken_from(snippet("agents/signed-grants.md", "signed_grants:"), f"{example}/portal.yaml")
    assert is_taken_from(snippet("agents/signed-grants.md", "@agent.tool"), f"{example}/payout_bot.py")
    assert is_taken_from(snippet("agents/signed-grants.md", "@app.post"), f"{example}/payments.py")
    terminal = Terminal(portal, tmp_path)
    terminal.run(snippet("agents/signed-grants.md", "agentpause apply"))
    monkeypatch.chdir(tmp_path)
    with Server(["uvicorn", "--app-dir", ROOT / example, "--port", "PORT", "payments:app"], terminal.env) as service:
        url = f"http://127.0.0.1:{service.port}"
        call = fill(snippet("agents/signed-grants.md", "payout_bot.py"), {"http://127.0.0.1:8200": url})
        assert terminal.run(call) == "{'paid': 40, 'approved_by': []}\n"
        assert httpx2.post(f"{url}/refunds", json={"order": "ORD-3300", "amount": 40}).status_code == 401


def test_an_async_view_with_parameters_and_a_form(live_team, portal, tmp_path):
    app, require = FastAPI(), Verifier("payments", used=tmp_path / "used", url=portal.url).require("refund")

    @app.post("/{order:int}")
    @require
    async def refund(request: Request, order: int, note: str = ""):
        return request.signed_grant.args

    @app.put("/{order:int}")
    @require
    async def by_form(request: Request, amount: int = Form()):
        return amount

    live_team.configure(signed_grants=[{"tool": "refund", "audience": "payments"}])
    args = {"order": 7, "amount": 9, "note": "late"}
    client = TestClient(app, headers={"AgentPause-Grant": live_team.agent.open().ask("refund", args)["grant"]})
    twice = {"content": '{"amount": 900, "amount": 9}', "headers": {"Content-Type": "application/json"}}
    refused = [client.post("/7", json={"amount": 9}), client.post("/7?note=late", **twice)]
    refused.append(client.put("/7?note=late", data={"amount": 9}))
    assert [one.json()["code"] for one in refused] == ["arguments"] * 3
    assert client.post("/7?note=late", json={"amount": 9}).json() == args
