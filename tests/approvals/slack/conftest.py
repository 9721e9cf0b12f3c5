import re

import pytest

from approvals.slack import listener
from tests.approvals.admin.visitor import Visitor
from tests.support.slack import WORKSPACE, User, loopback_slack


@pytest.fixture
def slack(settings, monkeypatch):
    for name in ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"):  # the SDK would use one even for loopback
        monkeypatch.delenv(name, raising=False)
    with loopback_slack() as slack:
        for name, value in slack.variables.items():
            setattr(settings, name, value)
        yield slack


@pytest.fixture
def user(slack):
    """Their acts reach the listener's own handler, in the test's thread and transaction."""

    def send(payload):
        acknowledged = []
        listener.handle(WORKSPACE, "http://127.0.0.1:8000", payload, acknowledged.append)
        [answer] = acknowledged
        return answer

    return lambda user_id, **where: User(slack, send, user_id, **where)


@pytest.fixture
def get_code(team, slack):
    return lambda who: re.search(r"link \w{16}", Visitor(team.name(who)).get("my-notifications/slack/").send().text)[0]


@pytest.fixture
def link(user, get_code):
    def link(who):
        (linked := user(f"U{who.upper()}")).command(get_code(who))
        return linked

    return link


@pytest.fixture
def owner(team, link):
    team.configure(slack_dm_arguments=True)
    return link("owner")
