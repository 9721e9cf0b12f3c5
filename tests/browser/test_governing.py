import pytest
from playwright.sync_api import expect

from tests.browser.test_deciding import PHONE, choose, press
from tests.support.team import REFUND

pytestmark = [pytest.mark.slow, pytest.mark.one_database]


def test_an_administrator_adds_a_quorum_after_trying_and_reviewing_it(live_team, sign_in):
    page = sign_in(live_team, "admin")
    page.goto(f"agents/{live_team.name('bot')}/policy/")
    page.get_by_role("link", name="Add a rule").click()
    page.get_by_label("Name", exact=True).fill("wires / abroad")
    page.get_by_label("Condition").fill("args.amount > 10\n&& tool.startsWith('wire')")
    expect(page.get_by_label("Votes needed")).to_be_hidden()
    choose(page, "Ask a person")
    for who in ("owner", "backup"):
        page.get_by_role("checkbox", name=live_team.name(who)).check()
    page.get_by_label("Votes needed").fill("2")
    page.get_by_label("Sample tool").fill("wire")
    page.get_by_label("Sample arguments").fill('{"amount": 50}')
    page.get_by_label("Sample tool").press("Enter")
    expect(page.locator("#verdict")).to_contain_text("would wait for approval")
    page.get_by_label("Votes needed").press("Enter")
    choose(page, "Tightening control")
    press(page, "Save as version 2")
    assert live_team.agent.open().ask("wire", {"amount": 50})["verdict"] == "wait"

    page.get_by_role("link", name="Change wires / abroad").click()
    press(page, "Review the change")
    expect(page.get_by_text("This changes nothing")).to_be_visible()


def test_a_double_click_makes_one_token_and_shows_it(live_team, sign_in):
    page, sent = sign_in(live_team), []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    page.goto("tokens/own/")
    page.get_by_placeholder("Or say why").fill("For a script")
    # The second click comes once the first request is under way, as a person's does.
    page.locator("main .btn.primary").evaluate("button => { button.click(); setTimeout(() => button.click(), 5) }")
    expect(page.get_by_text("the only time that it is shown")).to_be_visible()
    assert len(sent) == 1


def test_an_approver_allows_similar_calls_on_a_phone_and_then_revokes(live_team, sign_in):
    run = live_team.agent.open()
    run.ask("refund", REFUND)
    page = sign_in(live_team, **PHONE)
    page.get_by_role("link", name="ORD-3300").click()
    page.get_by_role("link", name="Allow ones like this").click()
    page.get_by_role("group", name="order").get_by_role("radio", name="Any value").check()
    choose(page, "At most", "Checked this batch")
    page.get_by_role("textbox", name="At most").fill("200")
    press(page, "Review the grant")
    expect(page.locator("#review")).to_contain_text("approves it at once")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    press(page, "Make the grant")
    expect(page.get_by_text("has approved the request")).to_be_visible()
    assert run.ask("refund", {"order": "B", "amount": 200}, key="like")["verdict"] == "go"
    expect(page.locator("#grant")).to_contain_text("Used 1 of 10")

    choose(page, "No longer needed")
    press(page, "Revoke the grant")
    expect(page.get_by_text("The grant is revoked")).to_be_visible()
    assert run.ask("refund", REFUND, key="after")["verdict"] == "wait"
