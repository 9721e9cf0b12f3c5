import pytest

from tests.support.api import Caller
from tests.support.manual import Terminal, snippet
from tests.support.portal import Portal


@pytest.fixture(scope="module")
def sample_portal(tmp_path_factory):
    """The manual's names are fixed, and it backs up and exports everything, so it has a portal to itself."""
    portal = Portal(tmp_path_factory.mktemp("manual"))
    portal.env.update(
        AGENTPAUSE_LOG_FORMAT="json", AGENTPAUSE_LOG_LEVEL="info", AGENTPAUSE_NOTIFY_PRIVATE_ADDRESSES="true"
    )
    yield portal.start()
    portal.close()


@pytest.fixture
def portal(sample_portal):
    sample_portal.apply(snippet("operators/configuration.md", "name: research-bot"))
    return sample_portal


@pytest.fixture
def terminal(portal, tmp_path):
    return Terminal(portal, tmp_path)


@pytest.fixture
def bot(portal):
    return Caller(portal.send, "refund-bot", portal.command("token", "create", "--agent", "refund-bot").strip())


@pytest.fixture
def lead(portal):
    return Caller(portal.send, "support-lead", portal.command("token", "create", "--person", "support-lead").strip())
