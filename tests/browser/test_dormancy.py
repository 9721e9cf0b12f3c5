import pytest
from playwright.sync_api import expect
from standardwebhooks import Webhook

from tests.support.portal import Portal
from tests.support.receivers import http_receiver
from tests.support.team import Team

pytestmark = [pytest.mark.slow, pytest.mark.one_database]


def use(page, control, button):
    page.get_by_role("link", name=control).click()
    page.get_by_label("Reason", exact=True).fill("By hand")
    page.get_by_role("button", name=button).click()


def test_wake_a_sleeper_then_extend_its_spent_budget(live_team, sign_in):
    live_team.configure(dormancy={"max_count": 1})
    run, contact = live_team.agent.open(), live_team.name("backup")
    run.sleep(contact)
    page = sign_in(live_team)
    page.goto(f"runs/{run.id}/")
    use(page, "Wake", "Wake it now")
    expect(page.locator("#sleeps")).to_contain_text("a person woke it")

    assert run.sleep(contact, "second")["verdict"] == "escalated"
    expect(page.locator("#refused")).to_contain_text("does not cover")
    use(page, "Extend budget", "Extend this run's budget")
    expect(page.locator("#budget")).to_contain_text("1 sleep left")
    use(page, "Resume", "Resume")
    expect(page.locator("#status")).to_be_visible()
    assert run.sleep(contact, "second")["verdict"] == "dormant"
    expect(page.locator("#status")).to_contain_text("asleep on purpose")


def test_add_a_webhook_and_see_its_test_arrive(own_portal, sign_in):
    own_portal.env["AGENTPAUSE_NOTIFY_PRIVATE_ADDRESSES"] = "true"
    team = Team(own_portal.start())
    page = sign_in(team, "admin", outage=True)
    page.get_by_role("link", name="Notifications").click()
    row = page.locator(f"#agent-{team.name('bot')}")
    row.get_by_role("link", name="Add a destination").click()
    with http_receiver() as receiver:
        page.get_by_label("Standard Webhook").check()
        page.get_by_label("Email address or URL").fill(receiver.url)
        page.get_by_label("On call").check()
        page.get_by_role("button", name="Add the destination").click()
        secret = page.locator("#secret").inner_text()
        page.get_by_role("link", name="I have copied it").click()
        row.get_by_role("button", name="Send a test").click()
        expect(row).to_contain_text("The last test was accepted")
        request = receiver.requests[0]
    assert Webhook(secret).verify(request.body, request.headers)["type"] == "destination.tested"


def test_a_portal_without_a_worker_says_so(tmp_path, sign_in):
    portal = Portal(tmp_path, "--no-worker")
    try:
        page = sign_in(Team(portal.start()), sockets=False, outage=True)
        expect(page.locator("#worker-down")).to_contain_text("The worker is down")
    finally:
        portal.close()
