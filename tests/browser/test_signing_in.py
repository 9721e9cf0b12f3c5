"""Single sign-on and TOTP, in Chromium, against a provider on loopback."""

import re

import pytest
from playwright.sync_api import expect

from tests.approvals.signin.kit import Phone, Provider, running_provider
from tests.browser.inspection import flaws
from tests.support.portal import Portal
from tests.support.team import PASSWORD, REFUND, Team

pytestmark = [pytest.mark.one_database, pytest.mark.slow]
OPENS_SOCKET = """() => new Promise(answer => {
    const socket = new WebSocket(`ws://${location.host}/ws/changes`);
    socket.onmessage = () => answer(true);
    socket.onclose = () => answer(false);
})"""


@pytest.fixture(scope="module")
def provider(skip_unless_ci):
    with running_provider(skip_unless_ci) as server:
        yield Provider(server)


@pytest.fixture(scope="module")
def guarded(provider, tmp_path_factory):
    portal = Portal(tmp_path_factory.mktemp("guarded"), "--no-worker")
    variables = {**provider.variables, "REQUIRE_TOTP": "passwords"}
    portal.env.update({f"AGENTPAUSE_{name}": value for name, value in variables.items()})
    yield portal.start()
    portal.close()
    assert "Traceback" not in portal.log


@pytest.fixture
def page(browser, guarded, provider):
    with browser.new_context(base_url=f"{guarded.url}/admin/") as context:
        context.set_default_timeout(60_000)
        # The provider's own page links to a style sheet on the internet.
        context.route(lambda url: not url.startswith((guarded.url, provider.url)), lambda route: route.abort())
        yield context.new_page()


def test_a_declared_owner_follows_a_link_through_the_provider_and_decides(page, guarded, provider):
    team = Team(guarded)
    run = team.agent.open()
    held = run.ask("refund", REFUND)
    subject = provider.account(email=f"{team.name('owner')}@example.com", email_verified=True, groups=["support"])

    page.goto(f"approvals/{held['approval']}/")
    assert flaws(page) == []
    page.get_by_role("button", name="Continue with Example ID").click()
    page.get_by_placeholder("sub").fill(subject)
    page.get_by_role("button", name="Authorize").click()
    page.wait_for_url(f"**/approvals/{held['approval']}/")
    assert page.evaluate(OPENS_SOCKET)
    page.locator(".for-approve textarea").fill("The parcel arrived broken")
    page.get_by_role("button", name=re.compile("^Approve and")).click()
    page.wait_for_url("**/inbox/")
    assert run.ask("refund", REFUND)["verdict"] == "go"


def test_an_invited_person_must_enrol_and_then_signs_in_with_a_code(page, guarded):
    name = Team(guarded).name("owner")
    page.goto(guarded.command("invite", name).strip().partition("/admin/")[2])
    page.get_by_label("New password", exact=True).fill(PASSWORD)
    page.get_by_label("New password again").fill(PASSWORD)
    page.get_by_role("button", name="Set my password").click()
    expect(page.get_by_text("This portal requires one")).to_be_visible()
    assert not page.evaluate(OPENS_SOCKET)

    phone = Phone(page.locator(".key").inner_text())
    page.get_by_label("Code", exact=True).fill(phone.code())
    page.keyboard.press("Enter")
    expect(page.get_by_role("listitem")).to_have_count(10)
    page.get_by_role("link", name="I have saved them").click()
    page.locator(".account summary").click()
    page.get_by_role("button", name="Sign out").click()

    page.get_by_role("link", name="Sign in again").click()
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_label("Code").fill(phone.code(30))
    assert not page.evaluate(OPENS_SOCKET)
    page.keyboard.press("Enter")
    page.wait_for_url("**/admin/")
    assert page.evaluate(OPENS_SOCKET)
