"""One gateway for many agents, people and upstreams, and its config file."""

import asyncio
import json
from datetime import UTC, datetime, timedelta

import httpx2
import pytest
import time_machine

from agentpause_client.gateway import config
from agentpause_client.gateway.admission import Caller as GatewayCaller
from agentpause_client.gateway.api.service import ApiService
from agentpause_client.gateway.cli import main
from agentpause_client.signed_grants import Verifier
from tests.integrations.gateway.apis import KEY
from tests.integrations.gateway.kit import approval_in
from tests.integrations.mcp.kit import Wire, gateway_token, text
from tests.support.api import fresh
from tests.support.manual import snippet

FILE = """\
agents:
  bot: ${BOT}
upstreams:
  shop:
    api: http://127.0.0.1:1
    agents: [bot]
    headers:
      Authorization: Bearer ${KEY}
"""


def refund(gateway, token, charge, amount=18000):
    return httpx2.post(f"{gateway.base}/stripe/v1/refunds", data={"charge": charge, "amount": amount}, auth=(token, ""))


def test_each_call_is_governed_as_its_callers_agent(team, gateway, token, apis, charge):
    other = team.caller("agent", "other", "--scope", "gateway").token
    assert [refund(gateway, one, charge, 5).status_code for one in (token, other)] == [200, 428]
    order, wires = fresh(), [Wire(f"{gateway.base}/shop/mcp", one) for one in (token, other)]
    ran, held = (wire.refund(order, 5) for wire in wires)
    approval = approval_in(team, text(held))
    assert (ran["isError"], approval["tool"]) == (False, "shop.refund")
    assert team.owner.get(f"/runs/{approval['run']}")["agent"] == team.name("other")
    team.owner.decide(approval["token"], "approve")
    assert not wires[1].refund(order, 5)["isError"]
    task = wires[1].refund(order, 6, tasks=True)
    team.owner.decide(approval_in(team, task["statusMessage"])["token"], "approve")
    assert not wires[1].result(task)["isError"]
    assert (gateway.ledger.paid(order), apis.refunded(charge)) == ([5, 5, 6], [5])


def test_each_person_has_their_own_approval_and_cannot_give_it(team, gateway, apis, charge):
    people = {who: gateway_token(team, "--for", getattr(team, who).name) for who in ("owner", "backup")}
    approvals = {who: approval_in(team, refund(gateway, token, charge).text)["token"] for who, token in people.items()}
    for who, approval in approvals.items():
        getattr(team, who).decide(approval, "approve", 403)
    team.backup.decide(approvals["owner"], "approve")
    assert [refund(gateway, token, charge).status_code for token in reversed(people.values())] == [428, 200]
    assert apis.refunded(charge) == [18000]


def test_only_the_listed_agents_gateway_tokens_reach_an_upstream(team, gateway, token, apis):
    team.configure("unlisted")
    other, unlisted = (team.caller("agent", name, "--scope", "gateway").token for name in ("other", "unlisted"))

    def status(token, path="/github/user", **headers):
        return httpx2.get(gateway.base + path, headers={"Authorization": f"token {token}", **headers}).status_code

    assert [status(one) for one in (other, unlisted, team.agent.token, team.owner.token, "made-up")] == [403] * 4 + [
        401
    ]
    assert (status(token, Origin="https://other.example"), status(token, "/nowhere"), apis.requests) == (403, 404, [])


def test_an_agent_that_is_only_observed_still_sends_nothing_without_the_portal(team, gateway, proxy, apis, charge):
    other = team.caller("agent", "other", "--scope", "gateway").token
    team.configure("other", mode="observe")
    try:
        assert refund(gateway, other, charge, 5).status_code == 200
        proxy.down = True
        assert (refund(gateway, other, charge, 6).status_code, apis.refunded(charge)) == (428, [5])
    finally:
        proxy.down = False
        team.configure("other", mode="enforce")


def test_an_mcp_server_gets_the_signed_grant(gateway, portal, token):
    seen = json.loads(text(Wire(f"{gateway.base}/shop/mcp", token).ask("tools/call", False, name="surroundings")))
    assert Verifier("shop", used=bool, url=portal.url).verify(seen["meta"]["agentpause/grant"], "shop.surroundings", {})
    assert KEY not in str(seen)


def test_a_call_in_doubt_is_not_sent_once_the_api_may_have_forgotten_its_key(team, portal, apis, charge, token):
    settings = {"api": f"{apis.url}/stripe", "agents": ["bot"], "headers": {"Authorization": f"Bearer {KEY}"}}
    mapping = config.mappings.load("stripe", None, config.Path(), "")
    caller = GatewayCaller.alone(portal.url, team.agent.token)

    async def calls():
        service = ApiService(name, config.ApiSettings(**settings, mapping=mapping))
        app = httpx2.ASGITransport(lambda scope, *pipes: service.handle(caller, scope, *pipes))
        async with service.running(), httpx2.AsyncClient(transport=app, base_url="http://gateway") as client:
            return (await client.post("/v1/refunds", data={"charge": charge, "amount": 5})).status_code

    name = fresh()
    apis.then(lambda usual: None)
    assert asyncio.run(calls()) == 428
    with time_machine.travel(datetime.now(UTC) + timedelta(hours=24)):
        assert (asyncio.run(calls()), len(apis.requests)) == (428, 1)
    with time_machine.travel(datetime.now(UTC) + timedelta(hours=23)):
        assert (asyncio.run(calls()), len(apis.requests)) == (200, 2)


@pytest.fixture
def file(tmp_path, monkeypatch):
    for name, value in {"AGENTPAUSE_URL": "http://127.0.0.1:1", "BOT": "s3cret-token", "KEY": "s3cret-key\n"}.items():
        monkeypatch.setenv(name, value)
    return tmp_path / "gateway.yaml"


def test_a_file_as_windows_saves_it_reads_the_same(file):
    file.write_bytes(b"\xef\xbb\xbf" + FILE.replace("\n", " \r\n").encode())
    assert config.read(file).upstreams["shop"].headers == {"Authorization": "Bearer s3cret-key"}


def test_the_manuals_files_are_valid(file, monkeypatch):
    for name in ("SHOP_BOT_TOKEN", "DEV_BOT_TOKEN", "STRIPE_KEY", "GITHUB_KEY", "ORDERS_KEY", "DOCS_KEY", "LEDGER"):
        monkeypatch.setenv(name, f"value of {name}")
    file.write_text(snippet("operators/gateway.md", "upstreams:"))
    file.with_name("orders.yaml").write_text(snippet("agents/http-gateway.md", "routes:"))
    upstreams = config.read(file).upstreams
    assert upstreams["orders"].mapping.find("POST", "/orders/7/credits") == ("credit", {"order": "7"})


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("${BOT}", "s3cret-token", "agents.bot: Name the variable"),
        ("${KEY}", "s3cret-key", "Take the credential from a variable"),
        ("${KEY}", "${BOT}", "must not go upstream"),
        ("${KEY}", "${UNSET_VARIABLE}", "UNSET_VARIABLE is not set"),
        ("[bot]", "[bob]", "bob is not among"),
        ("    agents: [bot]\n", "", "upstreams.shop.agents: Field required"),
        ("headers:", "header:", "upstreams.shop.header: There is no such key"),
        ("headers:", "agents: [bot]\n    headers:", "line 7: agents appears twice"),
        ("http://", "http://user:s3cret@", "must not have a user"),
        ("api:", "base:", "There is no such key"),
        ("    api: http://127.0.0.1:1\n", "", "Give one of `api`"),
        ("headers:", "mapping: strip\n    headers:", "shipped are github, stripe"),
        ("headers:", "mapping: {routes: {a: {route: /x}}}\n    headers:", "a method and a path"),
        ("headers:", "mapping: {routes: {a: {route: GET /x, args: {n: int}}}}\n    headers:", "Give string, integer"),
        ("headers:", "mapping: {routes: {a: {route: GET /x}, b: {route: get /X/}}}\n    headers:", "the same route"),
        ("headers:", "openapi: gateway.yaml\n    headers:", "not an OpenAPI 3 file"),
    ],
)
def test_a_mistake_in_the_file_is_named_without_its_secret(file, old, new, complaint):
    file.write_text(FILE.replace(old, new))
    with pytest.raises(SystemExit) as stopped:
        main(["--config", str(file)])
    assert (complaint in str(stopped.value), "s3cret" in str(stopped.value)) == (True, False), stopped.value


def test_it_does_not_start_with_another_agents_token(team, portal, file, monkeypatch):
    monkeypatch.setenv("AGENTPAUSE_URL", portal.url)
    monkeypatch.setenv("BOT", team.agent.token)
    file.write_text(f"port: 0\n{FILE}")
    with pytest.raises(SystemExit, match="token for bot must be that agent's"):
        main(["--config", str(file)])
