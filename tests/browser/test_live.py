import pytest
from playwright.sync_api import expect

from tests.support.portal import Portal
from tests.support.team import REFUND, Team

pytestmark = pytest.mark.slow


def test_the_inbox_and_the_timeline_move_without_disturbing_the_reader(live_team, sign_in, ledger):
    page, run = sign_in(live_team), live_team.agent.open(context={"budget": 900})
    # Without its long timers the page cannot poll, so only the socket can bring the news.
    page.add_init_script("{ const set = setTimeout; setTimeout = (f, ms) => [5e3, 3e4].includes(ms) || set(f, ms) }")
    page.reload()
    expect(page.locator("#connection")).to_have_text("Live")
    first = run.ask("refund", REFUND, key="first")
    run.ask("refund", {"order": "ORD-2", "amount": 200}, key="second")
    second = page.get_by_role("link", name="ORD-2")
    second.focus()
    live_team.backup.decide(first, "deny")
    expect(page.locator("#requests li")).to_have_count(1)
    expect(second).to_be_focused()
    expect(page.locator("#jobs .count")).to_have_text("1")

    page.goto(f"runs/{run.id}/")
    page.locator("#context summary").click()
    run.act(ledger, "lookup_order")
    expect(page.locator("#timeline li").first).to_contain_text("reported that lookup_order is done")
    expect(page.locator("#timeline li")).to_have_count(run.read()["seq"])
    expect(page.locator("#context .members")).to_be_visible()
    expect(page.locator("#context summary")).to_be_focused()

    live_team.set_person("owner", active=False)
    expect(page.locator("#connection")).to_contain_text("signed out")


def test_without_websockets_the_page_polls_and_says_so(live_team, sign_in):
    page = sign_in(live_team, sockets=False)
    live_team.agent.open().ask("refund", REFUND)
    expect(page.locator("#requests")).to_contain_text("ORD-3300")
    expect(page.locator("#connection")).to_contain_text("Not live")


def test_a_page_catches_up_after_the_portal_restarts(tmp_path, request, sign_in):
    portal = Portal(tmp_path, "--no-worker")
    request.addfinalizer(portal.close)
    team = Team(portal.start())
    page, run = sign_in(team, outage=True), team.agent.open()
    page.goto(f"runs/{run.id}/")
    expect(page.locator("#connection")).to_have_text("Live")

    portal.stop()
    expect(page.locator("#connection")).to_contain_text("Not live")
    team.configure(tools=["added_while_down"])
    portal.start()
    expect(page.locator("#permissions")).to_contain_text("added_while_down")
    expect(page.locator("#connection")).to_have_text("Live")
    run.post("memos", key="afterwards", value=1)
    expect(page.locator("#timeline")).to_contain_text("afterwards")
