import pytest

from tests.support.api import Caller
from tests.support.manual import Terminal, fill, snippet

pytestmark = pytest.mark.one_database


def test_the_quickstart_sets_up_an_agent_whose_large_refund_waits(own_portal, tmp_path):
    terminal = Terminal(own_portal.start(), tmp_path)
    (tmp_path / "team.yaml").write_text(snippet("quickstart.md", "people:"))
    terminal.run(snippet("quickstart.md", "agentpause apply"))
    terminal.run(fill(snippet("quickstart.md", "agentpause serve"), {"agentpause serve &": ""}))
    run = Caller(own_portal.send, "refund-bot", terminal.env["TOKEN"]).open()
    assert (terminal.env["URL"], run.ask("refund", {"amount": 180})["verdict"]) == (own_portal.url, "wait")
