import json
from pathlib import Path

import httpx2
import pytest
import stripe

from tests.client.proxy import Proxy
from tests.integrations.gateway.apis import KEY, Apis
from tests.integrations.mcp.kit import GATEWAY, UPSTREAM, Ledger, Server, gateway_token
from tests.support.api import fresh
from tests.support.portal import free_port
from tests.support.team import Team

RULES = [
    {"name": "large", "tool": ["refund", "credit"], "when": "args.amount > 10000", "then": "ask"},
    {"name": "merge", "tool": "merge_pull", "when": "args.number > 0", "then": "ask"},
]


@pytest.fixture(scope="package")
def team(shared_portal):
    team = Team(shared_portal)
    team.set_rules(*RULES)
    team.configure(signed_grants=[{"tool": "credit", "audience": "orders"}, {"tool": "shop.*", "audience": "shop"}])
    team.configure("other", policy={"default": "ask"})
    return team


@pytest.fixture(scope="package")
def apis():
    apis = Apis()
    yield apis
    apis.close()


@pytest.fixture(scope="package")
def proxy(shared_portal):
    proxy = Proxy(shared_portal.url)
    yield proxy
    proxy.close()


@pytest.fixture(scope="package")
def gateway(team, proxy, apis, tmp_path_factory):
    """One for all the tests, in front of everything. Each test has a token, and so runs, of its own."""
    folder, own_port = tmp_path_factory.mktemp("gateway"), free_port()
    ledger, bot, other = Ledger(folder), team.name("bot"), team.name("other")
    usual = {"headers": {"Authorization": "Bearer ${KEY}"}, "agents": [bot], "wait": 0}
    upstreams = {
        "stripe": {**usual, "api": f"{apis.url}/stripe", "mapping": "stripe", "agents": [bot, other], "timeout": 2},
        "github": {**usual, "api": f"{apis.url}/github/", "mapping": "github"},
        "orders": {**usual, "api": f"{apis.url}/orders", "openapi": str(Path(__file__).with_name("orders.yaml"))},
        "patient": {**usual, "api": f"{apis.url}/stripe", "mapping": "stripe", "wait": 60, "port": own_port},
        "gone": {**usual, "api": f"http://127.0.0.1:{free_port()}"},
        "shop": {"command": UPSTREAM, "env": ["LEDGER"], "agents": [bot, other], "wait": 0, "tool_prefix": "shop."},
    }
    tokens = {"BOT": team.agent.token, "OTHER": team.caller("agent", "other").token}
    env = {"AGENTPAUSE_URL": proxy.url, "KEY": KEY, "LEDGER": str(ledger.path), **tokens}
    server = Server([GATEWAY, "--config", folder / "gateway.yaml"], env, log=folder / "gateway.log")
    config = {"port": server.port, "agents": {bot: "${BOT}", other: "${OTHER}"}, "upstreams": upstreams}
    (folder / "gateway.yaml").write_text(json.dumps(config))
    server.base, server.patient, server.ledger = (
        f"http://127.0.0.1:{server.port}",
        f"http://127.0.0.1:{own_port}",
        ledger,
    )
    with server:
        yield server
    logged = (folder / "gateway.log").read_text()
    assert [secret for secret in (KEY, "ap_", "agentpause_client/") if secret in logged] == [], logged


@pytest.fixture
def token(team, portal, apis):
    apis.scripts.clear()
    apis.requests.clear()
    return gateway_token(team)


@pytest.fixture
def http(gateway, token):
    with httpx2.Client(base_url=gateway.base, headers={"Authorization": f"Bearer {token}"}, timeout=90) as client:
        yield client


@pytest.fixture
def sdk(gateway, token):
    return stripe.StripeClient(token, base_addresses={"api": f"{gateway.base}/stripe"}, max_network_retries=2).v1


@pytest.fixture
def charge():
    return f"ch_{fresh()}"
