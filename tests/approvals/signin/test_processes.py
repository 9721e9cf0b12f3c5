"""The limits, as real servers keep them."""

import httpx2
import pytest

from tests.support.portal import Portal, together
from tests.support.team import Team

pytestmark = pytest.mark.slow


def guess(portal, username, *headers):
    """Whether the password was looked at."""
    with httpx2.Client(base_url=portal.url, timeout=90, trust_env=False) as browser:
        csrf = browser.get("/admin/login/").cookies["agentpause_csrf"]
        form = {"username": username, "password": "wrong", "csrfmiddlewaretoken": csrf}
        text = browser.post("/admin/login/", data=form, headers=list(headers)).text
    assert "do not match" in text or "too many failed attempts" in text
    return "do not match" in text


def test_two_servers_share_one_limit_and_neither_believes_a_forged_address(tmp_path, request):
    direct, proxied = Portal(tmp_path, "--no-worker"), Portal(tmp_path, "--no-worker")
    proxied.env = {**direct.env, "AGENTPAUSE_TRUSTED_PROXIES": "1"}
    for portal in (direct, proxied):
        request.addfinalizer(portal.close)
        portal.start()
    team = Team(direct)

    guess(direct, team.name("backup"), ("X-Forwarded-For", "192.0.2.1"))
    guess(proxied, team.name("backup"), ("X-Forwarded-For", "192.0.2.1, 192.0.2.2"), ("X_Forwarded_For", "192.0.2.3"))
    show = "from tests.approvals.signin.kit import journalled as j; print(*(d['ip_address'] for _, d in j(%r, 'sign')))"
    shown = direct.run("shell", "-v0", "-c", show % team.name("backup"))
    assert shown.stdout.split() == ["127.0.0.1", "192.0.2.2"], shown.stderr

    at_once = together(*(lambda p=portal: guess(p, team.name("owner")) for portal in (direct, proxied) * 4))
    afterwards = [guess(portal, team.name("owner")) for portal in (direct, proxied) * 3]
    assert sum(at_once + afterwards) == 5
