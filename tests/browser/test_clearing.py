"""A busy approver, on a phone and at a keyboard."""

import itertools

import pytest
from playwright.sync_api import expect

from tests.browser.visits import PHONE
from tests.support.team import REFUND, Team


@pytest.mark.slow
def test_two_hundred_mixed_requests_are_cleared_having_seen_each_in_under_forty_clicks(portal, sign_in):
    team = Team(portal)
    team.set_rules({"name": "everything", "then": "ask"})
    calls = [
        *(("refund", {"order": f"ORD-{n}-", "amount": 100 + n, "currency": "USD"}) for n in range(110)),
        *(("send_email", {"to": f"to-{n}-@example.com", "subject": "Sorry", "body": "It is late."}) for n in range(45)),
        *(("Bash", {"command": f"fly logs -a app-{n}-"}) for n in range(30)),
        *(("drop_table", {"table": f"old-{n}-"}) for n in range(10)),
        *((f"rare_{n}", {"id": f"id-{n}-"}) for n in range(5)),
    ]
    runs = itertools.cycle([team.agent.open(intent=f"Batch {n}") for n in range(10)])
    for number, (tool, args) in enumerate(calls):
        next(runs).ask(tool, args, key=str(number))
    page, clicks, seen = sign_in(team), 0, ""

    def click(target):
        nonlocal clicks
        clicks += 1
        target.click()

    assert page.title().startswith("(99+)")
    with page.expect_navigation():
        click(page.locator("#requests a.item").first)
    while not page.url.endswith("/inbox/"):
        seen += page.locator("#request").inner_text()
        denies = "drop_table" in page.locator("h1").inner_text()
        click(page.get_by_label("Against policy" if denies else "Within policy"))
        with page.expect_navigation():
            click(page.get_by_role("button", name="Deny each" if denies else "Approve").first)

    assert all(next(iter(args.values())) in seen for _, args in calls)
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    assert clicks == 21


def test_the_keys_move_through_the_inbox_and_decide(portal, sign_in):
    team = Team(portal)
    run = team.agent.open()
    first, second, third = (run.ask(tool, ask=True)["approval"] for tool in ("one", "two", "three"))
    page = sign_in(team)

    def leave_by(key):
        with page.expect_navigation():
            page.keyboard.press(key)

    for key in "jjjk":
        page.keyboard.press(key)
    leave_by("d")
    leave_by("Enter")
    assert first in page.url
    leave_by("j")
    page.keyboard.press("a")
    page.locator(".for-approve textarea").press_sequentially("adjusted")  # typing is no shortcut
    page.locator(".for-approve input:checked").focus()
    leave_by("Enter")
    decided = [team.owner.get(f"/approvals/{token}") for token in (first, second, third)]
    assert [one["status"] for one in decided] == ["pending", "denied", "approved"]
    assert decided[2]["decision"]["reason"] == "Checked and correct. adjusted"
    assert page.title().startswith("(1) ")


def test_on_a_phone_the_buttons_are_on_the_first_screen_and_approve_waits_for_the_last_argument(portal, sign_in):
    team = Team(portal)
    held = team.agent.open().ask("refund", {**REFUND, "note": "All is well.\n" * 120, "pay_to": "a stranger"})
    page = sign_in(team, at=f"approvals/{held['approval']}/", viewport=PHONE)
    approve, last = page.locator('#reach [data-verb="approve"]'), page.locator("#request").get_by_text("a stranger")
    for part in (page.locator("h1"), page.locator(".held"), approve, page.locator('#reach [data-verb="deny"]')):
        expect(part).to_be_in_viewport(ratio=1)
    page.evaluate("document.querySelector('[name=verb][value=steer]').checked = true")
    expect(approve).to_be_hidden()
    page.evaluate("document.querySelector('[name=verb][value=approve]').checked = true")

    page.evaluate("document.querySelector('.for-approve [name=preset]').checked = true")
    page.evaluate("document.querySelector('#send-approve button').click()")
    assert team.owner.get(f"/approvals/{held['approval']}")["status"] == "pending"
    while page.locator("main.unread").count():
        approve.click()
        page.evaluate("new Promise(requestAnimationFrame)")
    expect(last).to_be_in_viewport()
    with page.expect_navigation():
        page.locator("#send-approve button").click()
    assert team.owner.get(f"/approvals/{held['approval']}")["status"] == "approved"


def test_a_phone_folds_the_filters_away_until_one_is_used(portal, sign_in):
    team = Team(portal)
    for tool in ("one", "two"):
        team.agent.open().ask(tool, ask=True)
    page = sign_in(team)
    search = page.get_by_role("searchbox")
    expect(search).to_be_visible()
    page.set_viewport_size(PHONE)
    expect(search).to_be_hidden()
    page.get_by_text("Search and filter").click()
    search.fill("two")
    with page.expect_navigation():
        search.press("Enter")
    expect(search).to_be_visible()
    expect(page.locator("#requests a.item")).to_have_count(1)
