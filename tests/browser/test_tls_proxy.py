"""The portal behind nginx, with the configuration that is shipped."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx2
import pytest
from playwright.sync_api import expect

from tests.support.metrics import scrape
from tests.support.nginx import Proxy
from tests.support.portal import Portal, eventually
from tests.support.team import REFUND, Team

pytestmark = [pytest.mark.one_database, pytest.mark.slow]


@pytest.fixture(scope="module")
def proxy(tmp_path_factory, skip_unless_ci):
    if not (shutil.which("nginx") and shutil.which("openssl")):
        skip_unless_ci("nginx or openssl is not on PATH.")
    directory = tmp_path_factory.mktemp("tls")
    portal = Portal(directory, "--no-worker")
    proxy = Proxy(directory, portal)
    variables = {"PUBLIC_URL": proxy.url, "TRUSTED_PROXIES": "1", "LOG_LEVEL": "info", "LOG_FORMAT": "json"}
    portal.env |= {f"AGENTPAUSE_{name}": value for name, value in variables.items()}
    with closing(portal), proxy.running():
        portal.start()
        yield proxy
    assert "Traceback" not in portal.log


def test_a_person_signs_in_sees_a_request_arrive_and_releases_a_long_poll(proxy, sign_in):
    team = Team(proxy)
    page, run = sign_in(team, ignore_https_errors=True), team.agent.open()
    expect(page.locator("#connection")).to_have_text("Live")
    held = run.ask("refund", REFUND)
    with ThreadPoolExecutor() as pool:
        waiter = pool.submit(team.agent.get, f"/runs/{run.id}", after=held["seq"], wait=60)
        eventually(lambda: scrape(proxy, team.auditor)["waiters long_poll"])
        page.get_by_role("link", name="ORD-3300").first.click()
        page.locator(".for-approve textarea").fill("The parcel arrived broken")
        page.get_by_role("button", name=re.compile("^Approve")).click()
        assert waiter.result()["status"] == "running"
    secure = {cookie["name"]: cookie["secure"] for cookie in page.context.cookies()}
    assert {"agentpause_session", "agentpause_csrf"} <= set(secure)
    assert all(secure.values())


def test_lists_lead_on_by_the_public_address(proxy):
    team = Team(proxy)
    run, _ = team.agent.open(), team.agent.open()
    run.ask("refund", REFUND)
    for path in ("/runs", f"/runs/{run.id}/journal"):
        following = team.agent.get(path, limit=1)["next"]
        assert following.startswith(f"{proxy.url}/api/v1{path}?")
        assert team.agent.get(following.partition("/api/v1")[2])["results"]


def test_a_large_body_passes_and_the_portal_itself_refuses_a_larger_one(proxy):
    run, value = Team(proxy).agent.open(), "x" * 7 * 2**20
    assert run.post("memos", key="large", value=value)["value"] == value
    assert run.post("memos", 413, key="larger", value="x" * 9 * 2**20)["code"] == "too_large"


def test_browsers_are_kept_on_https(proxy):
    assert proxy.send("GET", "/admin/login/").headers["Strict-Transport-Security"].startswith("max-age=31536000")
    plain = httpx2.get(f"http://127.0.0.1:{proxy.plain_port}/admin/", trust_env=False)
    assert (plain.status_code, plain.headers["Location"]) == (301, "https://127.0.0.1/admin/")
    assert proxy.portal.send("GET", "/admin/").headers["Location"] == f"{proxy.url}/admin/"
    assert f"works once:\n{proxy.url}/admin/setup/" in proxy.log


def test_what_a_caller_claims_to_forward_is_not_believed(proxy):
    forged = {"X-Forwarded-For": "192.0.2.9", "X-Forwarded-Proto": "http", "X-Forwarded-Host": "elsewhere.example"}
    answer = proxy.send("GET", "/admin/login/", headers={**forged, "X-Request-ID": "forged-1"})
    assert (answer.status_code, "elsewhere.example" in answer.text) == (200, False)
    [line] = eventually(lambda: [line for line in proxy.log.splitlines() if "forged-1" in line])
    assert json.loads(line)["client"] == "127.0.0.1"


def test_the_proxy_logs_the_request_id_and_no_secret(proxy):
    paths = ("/admin/login/link/PLANTED/", "/admin/setup/PLANTED/", "/admin/login/sso/callback/?code=PLANTED")
    ids = [proxy.send("GET", path, headers={"Referer": proxy.url + path}).headers["X-Request-ID"] for path in paths]
    eventually(lambda: all(identifier in proxy.own_logs for identifier in ids))
    assert "PLANTED" not in proxy.own_logs
