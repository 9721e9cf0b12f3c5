import pytest

from tests.client.proxy import Proxy
from tests.integrations.mcp.kit import GATEWAY, OVER_STDIO, Ledger, Server, Wire, gateway_token
from tests.support.api import fresh
from tests.support.portal import ROOT
from tests.support.team import Team


@pytest.fixture(scope="package")
def ledger(tmp_path_factory):
    return Ledger(tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="package")
def team(shared_portal):
    return Team(shared_portal)


@pytest.fixture(scope="package")
def proxy(shared_portal):
    proxy = Proxy(shared_portal.url)
    yield proxy
    proxy.close()


@pytest.fixture(scope="package")
def gateway(team, proxy, ledger):
    """Over HTTP, for all the tests. Each has a token, and so a run, of its own."""
    flags = ["--port", "PORT", "--origin", "https://app.example", "--wait", "0.3"]
    own = team.caller("agent", "bot", "--for", team.backup.name).token
    env = {"AGENTPAUSE_URL": proxy.url, "AGENTPAUSE_TOKEN": own, "LEDGER": str(ledger.path)}
    with Server([GATEWAY, *flags, *OVER_STDIO], env) as server:
        yield server


@pytest.fixture
def token(team, portal):
    return gateway_token(team)


@pytest.fixture
def wire(gateway, token):
    return Wire(gateway.url, token)


@pytest.fixture
def order():
    return fresh()


@pytest.fixture
def stdio(team, portal, ledger):
    token = team.caller("agent", "bot").token
    env = {"AGENTPAUSE_URL": portal.url, "AGENTPAUSE_TOKEN": token, "LEDGER": str(ledger.path)}
    env["PYTHONPATH"] = str(ROOT / "client")  # a copy under `make mutants`. MCP's clients pass on few variables
    return ["--wait", "0.3", *OVER_STDIO], env
