"""The Python and curl paths of docs/quickstart.md, typed as they stand, from a new home."""

import json
import re
import subprocess

import pytest

from tests.support.api import Caller
from tests.support.manual import Terminal, fill, sample, snippet
from tests.support.portal import Portal
from tests.support.team import PASSWORD

pytestmark = [pytest.mark.one_database, pytest.mark.slow]


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    """The portal, and the second terminal. The test starts `serve` itself, to give it a free port."""
    directory = tmp_path_factory.mktemp("quickstart")
    portal = Portal(directory)
    try:
        terminal = Terminal(portal, directory)
        (directory / "team.yaml").write_text(snippet("quickstart.md", "people:"))
        terminal.run(fill(snippet("quickstart.md", "agentpause apply"), {"agentpause serve\n": ""}))
        portal.start()
        terminal.run(snippet("quickstart.md", "export AGENTPAUSE_TOKEN"))
        yield portal, terminal
    finally:
        portal.close()


def page_after_signing_in(portal, link):
    form = portal.send("GET", link, follow_redirects=True)
    fields = {"username": "support-lead", "password": PASSWORD, "csrfmiddlewaretoken": form.cookies["agentpause_csrf"]}
    return portal.send("POST", form.url, data=fields, follow_redirects=True).text


def test_the_python_path_holds_a_refund_and_pays_it_once(started):
    portal, terminal = started
    lead = Caller(portal.send, "support-lead", portal.command("token", "create", "--person", "support-lead").strip())

    def run(key="ticket-4711"):
        program = fill(snippet("quickstart.md", "from agentpause_client import"), {"ticket-4711": key})
        (terminal.directory / "refund.py").write_text(program)
        return terminal.run("python refund.py")

    def held(key):
        printed = run(key)
        [approval] = lead.get("/approvals", status="pending")["results"]
        ours = {"refund#HASH": approval["key"], "APPROVAL": approval["token"], "http://127.0.0.1:8000": portal.url}
        assert printed == fill(sample("quickstart.md", "waits for a person"), ours)
        return approval["token"], re.search(r"http\S+", printed)[0]

    token, link = held("ticket-4711")
    assert "ORD-3300" in page_after_signing_in(portal, link)
    lead.decide(token, "approve")
    assert [run(), run()] == [sample("quickstart.md", "Paying $180"), "Refunded $180\n"]

    lead.decide(held("steered")[0], "steer", args={"order": "ORD-3300", "amount": 90})
    assert run("steered") == "Paying $90 for ORD-3300\nRefunded $90\n"
    lead.decide(held("denied")[0], "deny", reason="It was used")
    assert run("denied").endswith("denied by person: It was used\n")


@pytest.mark.needs("curl")
def test_the_curl_path_holds_a_refund_and_grants_it_once(started):
    _, terminal = started
    decide = fill(snippet("quickstart.md", "/decision"), {"APPROVAL": "$approval"})
    script = f"{snippet('quickstart.md', 'post() {')}read approval\n{decide}echo\n{snippet('quickstart.md', '/finish')}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(terminal.command(script), env=terminal.env, **pipes) as shell:
        first = json.loads(shell.stdout.readline())
        decided, go, _, done, finished = map(json.loads, shell.communicate(first["approval"] + "\n")[0].splitlines())
    assert [answer["verdict"] for answer in (first, go, done)] == ["wait", "go", "done"]
    assert (decided["status"], done["result"], finished["status"]) == ("approved", {"id": "re_1"}, "completed")
