"""Passkeys in Chromium, with its virtual authenticator."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.inspection import flaws
from tests.browser.visits import enter, watch
from tests.support.portal import Portal
from tests.support.team import LARGE_REFUND, PASSWORD, REFUND, Team

pytestmark = [pytest.mark.one_database, pytest.mark.slow]
DEVICE = {
    "protocol": "ctap2",
    "transport": "internal",
    "hasResidentKey": True,
    "hasUserVerification": True,
    "isUserVerified": True,
}


@pytest.fixture
def guarded(tmp_path):
    portal = Portal(tmp_path, "--no-worker")
    portal.env["AGENTPAUSE_REQUIRE_TOTP"] = "true"
    yield portal.start()
    portal.close()
    assert "Traceback" not in portal.log


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=re.compile(f"^{name}")).first.click()


def test_someone_adds_a_passkey_signs_in_with_it_and_gives_it_with_a_vote(browser, guarded):
    team, url, faults = Team(guarded), guarded.url.replace("127.0.0.1", "localhost"), []
    name = team.name("owner")
    team.set_rules({**LARGE_REFUND, "step_up": True})
    with browser.new_context(base_url=f"{url}/admin/") as context:
        watch(page := context.new_page(), url, faults)
        devtools = context.new_cdp_session(page)
        devtools.send("WebAuthn.enable")
        device = devtools.send("WebAuthn.addVirtualAuthenticator", {"options": DEVICE})

        page.goto(guarded.command("invite", name).strip().partition("/admin/")[2])
        page.get_by_label("New password", exact=True).fill(PASSWORD)
        page.get_by_label("New password again").fill(PASSWORD)
        press(page, "Set my password")
        page.get_by_role("link", name="a passkey").click()
        page.get_by_label("Name of the new passkey").fill("Work laptop")
        assert flaws(page) == []
        press(page, "Add a passkey")
        page.locator(".account summary").click()
        page.get_by_role("link", name="Passkeys").click()
        expect(page.get_by_label("Passkey 1")).to_have_value("Work laptop")
        page.get_by_label("Name of the new passkey").fill("The same again")
        page.get_by_role("button", name="Add a passkey").click()
        expect(page.get_by_role("alert")).to_have_text("This device already has a passkey of yours.")
        assert flaws(page) == []

        page.goto("about:blank")
        context.clear_cookies()
        page.goto("inbox/")
        assert flaws(page) == []
        enter(page, name, PASSWORD)
        assert flaws(page) == []
        press(page, "Use my passkey")
        assert page.url.endswith("/inbox/")

        page.goto("about:blank")
        context.clear_cookies()
        run = team.agent.open()
        page.goto(f"approvals/{run.ask('refund', REFUND)['approval']}/")
        press(page, "Use a passkey")
        page.locator(".for-approve textarea").fill("The parcel arrived broken")
        devtools.send("WebAuthn.setUserVerified", {**device, "isUserVerified": False})
        page.get_by_role("button", name=re.compile("^Approve and")).click()
        expect(page.get_by_role("alert")).to_have_text("No passkey was given. Try again.")
        assert flaws(page) == []
        assert run.ask("refund", REFUND)["verdict"] == "wait"
        devtools.send("WebAuthn.setUserVerified", {**device, "isUserVerified": True})
        press(page, "Approve and")
        assert run.ask("refund", REFUND)["verdict"] == "go"

        page.goto(f"approvals/{run.ask('refund', REFUND, key='again')['approval']}/")
        page.get_by_role("radio", name="Steer").check()
        page.locator(".for-steer").get_by_label("amount", exact=True).fill("150")
        page.locator(".for-steer [name=reason]").fill("Without the postage")
        press(page, "Review the change")
        assert flaws(page) == []
        press(page, "Steer and run")
        assert run.ask("refund", REFUND, key="again")["args"]["amount"] == 150
        assert [entry["data"]["proof"] for entry in run.journal() if "proof" in entry["data"]] == ["passkey"] * 2
    assert faults == []
