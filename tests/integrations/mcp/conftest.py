import pytest

from tests.client.proxy import Proxy
from tests.integrations.mcp.kit import GATEWAY, OVER_STDIO, Ledger, Server, Wire
from tests.support.api import fresh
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
    flags = ["--port", "PORT", "--agent", team.name("bot"), "--origin", "https://app.example", "--wait", "0.3"]
    with Server([GATEWAY, *flags, *OVER_STDIO], {"AGENTPAUSE_URL": proxy.url, "LEDGER": str(ledger.path)}) as server:
        yield server


@pytest.fixture
def token(team, portal):
    return team.caller("agent", "bot").token


@pytest.fixture
def wire(gateway, token):
    return Wire(gateway.url, token)


@pytest.fixture
def order():
    return fresh()


@pytest.fixture
def stdio(portal, ledger, token):
    env = {"AGENTPAUSE_URL": portal.url, "AGENTPAUSE_TOKEN": token, "LEDGER": str(ledger.path)}
    return ["--wait", "0.3", *OVER_STDIO], env
