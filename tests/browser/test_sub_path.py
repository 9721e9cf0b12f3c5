"""The portal under /Tools/agentpause/, behind the shipped nginx."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from agentpause_client import Agent, PendingApproval
from tests.support.nginx import Proxy
from tests.support.portal import Portal, eventually
from tests.support.team import Team

pytestmark = [pytest.mark.one_database, pytest.mark.slow, pytest.mark.needs("nginx")]
PATH = "/Tools/agentpause"


def test_pages_links_sockets_and_the_client_follow_the_public_url(tmp_path, sign_in, monkeypatch):
    portal = Portal(tmp_path)
    proxy = Proxy(tmp_path, portal)
    url = proxy.url = proxy.url + PATH
    portal.env |= {"AGENTPAUSE_PUBLIC_URL": url, "AGENTPAUSE_TRUSTED_PROXIES": "1"}
    monkeypatch.setenv("SSL_CERT_FILE", str(proxy.directory / "agentpause" / "fullchain.pem"))
    with closing(portal), proxy.running():
        portal.start()
        team = Team(proxy)
        page = sign_in(team, ignore_https_errors=True)  # which fails on any request outside the sub-path
        expect(page.locator("#connection")).to_have_text("Live")

        agent = Agent(url, team.agent.token)
        refund = agent.tool(name="refund")(lambda amount: "paid")
        work = agent.task(name="work")(lambda run: refund(180))
        with pytest.raises(PendingApproval, match=f"{url}/admin/approvals/") as held:
            work.start()
        page.get_by_role("link", name="amount: 180").first.click()
        page.locator(".for-approve textarea").fill("The parcel arrived broken")
        page.get_by_role("button", name=re.compile("^Approve")).click()
        expect(page.get_by_text("You approved refund")).to_be_visible()
        assert agent.resume(held.value) == "paid"
        assert {cookie["path"] for cookie in page.context.cookies()} == {f"{PATH}/"}

        call = {"session_id": "s", "tool_use_id": "t", "tool_name": "refund", "tool_input": {"amount": 180}}
        assert f"{url}/admin/approvals/" in str(
            team.agent.post("/claude/hooks?wait=0", hook_event_name="PreToolUse", **call)
        )
        eventually(lambda: f"\n{url}/admin/approvals/" in portal.log)
        assert f"works once:\n{url}/admin/setup/" in portal.log
        # These requests lack the sub-path, as when a proxy takes it off.
        assert team.agent.get("/runs", limit=1)["next"].startswith(f"{url}/api/v1/runs?")
        assert proxy.send("GET", "/").headers["Location"] == f"{PATH}/admin/"
        page.goto(f"{url}/api/v1/docs")
        expect(page.get_by_text("Open run", exact=True)).to_be_visible()
        proxy.send("GET", f"{PATH}/admin/setup/PLANTED/")
        assert "PLANTED" not in proxy.own_logs
    assert "Traceback" not in portal.log
