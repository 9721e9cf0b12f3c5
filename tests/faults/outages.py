"""What the tests of outages and of full disks expect alike."""

import re
from contextlib import closing, contextmanager

import httpx2

from tests.support.api import fresh
from tests.support.portal import Portal, eventually
from tests.support.receivers import http_receiver
from tests.support.team import REFUND


@contextmanager
def portal_on(directory, database_url):
    with closing(Portal(directory)) as portal:
        portal.env |= {"AGENTPAUSE_DATABASE_URL": database_url, "AGENTPAUSE_NOTIFY_PRIVATE_ADDRESSES": "true"}
        yield portal.start()


def signed_in(portal, team):
    browser = httpx2.Client(base_url=portal.url, timeout=90, trust_env=False)
    form = {"username": team.name("owner"), "password": team.password_for("owner")}
    browser.get("/admin/login/")
    assert submit(browser, "/admin/login/", **form).status_code == 302
    return browser


def submit(browser, path, **form):
    return browser.post(path, data={"csrfmiddlewaretoken": browser.cookies["agentpause_csrf"], **form})


def hook(agent):
    call = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_use_id": fresh()}
    return agent.request("POST", "/claude/hooks", {"hook_event_name": "PreToolUse", "session_id": fresh(), **call})


def mcp(portal, caller, method, **params):
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return portal.send("POST", "/mcp", json=message, headers={"Authorization": f"Bearer {caller.token}"})


def assert_unavailable(response):
    assert (response.status_code, response.headers.get("Retry-After", "").isdecimal()) == (503, True), response.text
    if response.request.url.path.startswith("/admin/"):
        assert "The portal cannot use its database" in response.text
    else:
        assert response.json()["code"] == "unavailable"


def assert_recovers(portal, team):
    """No request names the run while it sleeps, so only the worker can wake it, and only the watcher can tell."""
    eventually(lambda: all(portal.send("GET", "/healthz").status_code == 200 for _ in range(20)), 60)
    with http_receiver() as receiver:
        eventually(lambda: _operator_is_back(portal))
        team.configure(notify=[receiver.destination])
        sleeper = team.agent.open()
        asleep = sleeper.sleep(team.owner.name, max_seconds=2)
        woken = sleeper.read(after=asleep["seq"], wait=60)
        assert woken["status"] == "running"
        assert woken["seq"] > asleep["seq"]
        team.agent.open().ask("refund", REFUND)
        eventually(lambda: receiver.requests)
        team.configure(notify=[])
    verified = eventually(lambda: "not sealed" not in (said := portal.command("audit", "verify")) and said)
    assert re.match(r"OK\. The database holds the \d+ entries", verified)


def _operator_is_back(portal):
    """The tests' own long-lived operator finds out at its first command that its connection is gone."""
    try:
        return portal.command("token", "list")
    except AssertionError:
        return False
