import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.team import REFUND

pytestmark = [pytest.mark.one_database, pytest.mark.slow]


def test_the_overview_is_accessible_on_a_phone_and_a_desk_in_light_and_dark(live_team, sign_in):
    page = sign_in(live_team)
    page.goto("")
    expect(page.locator("#no-runs")).to_be_visible()
    assert Axe().run(page).response["violations"] == []

    run = live_team.agent.open()
    for decision in ("approve", "deny"):
        live_team.owner.decide(run.ask("refund", {**REFUND, "order": decision}, key=decision), decision)
    run.ask("refund", REFUND)
    run.report("email", run.ask("email"), "unknown")
    live_team.agent.control(live_team.agent.open(), "pause")
    live_team.agent.open(intent="Wait for the supplier " * 9).sleep(live_team.name("backup"))
    expect(page.locator("#budgets li")).to_have_count(1)
    expect(page.locator("#chart rect").first).to_be_visible()
    for width, scheme in ((1280, "light"), (360, "dark")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        page.reload()
        page.locator("#figures summary").press("Enter")
        expect(page.locator("#figures table")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert Axe().run(page).response["violations"] == []

    page.locator("#needs .item").first.press("Enter")
    expect(page.get_by_role("button", name=re.compile("^Approve and run"))).to_be_visible()


def test_without_websockets_the_overview_follows_and_keeps_the_readers_place(live_team, sign_in, ledger):
    page, run = sign_in(live_team, sockets=False), live_team.agent.open()
    page.goto("")
    page.keyboard.press("Tab")
    line = page.locator("#news a")
    line.focus()
    for number in range(11):
        run.act(ledger, f"step{number}")
    run.ask("refund", REFUND)
    expect(page.locator("#needs")).to_contain_text("ORD-3300")
    expect(line).to_be_focused()
    line.blur()
    expect(page.locator("#news")).to_contain_text("held refund")


def test_changes_that_keep_coming_are_fetched_ever_more_rarely(live_team, sign_in):
    page, run = sign_in(live_team), live_team.agent.open()
    # The page's rests end only when the test says so, and its clock says that a fetch takes no time.
    page.add_init_script("""
        const [set, Socket] = [setTimeout, WebSocket];
        Object.assign(window, { rests: [], heard: 0 });
        performance.now = () => 0;
        setTimeout = (f, ms) => (ms >= 250 && ms <= 4000 ? rests.push([ms, f]) : ms >= 5000 || set(f, ms));
        WebSocket = class extends Socket {
            constructor(url) { super(url); this.addEventListener("message", () => heard++) }
        };
    """)
    fetches = []
    page.on("request", lambda sent: "x-refresh" in sent.headers and sent.url.endswith("/admin/") and fetches.append(1))
    page.goto("")
    for number in range(1, 7):
        page.wait_for_function("number => rests.length === number", arg=number)
        for change in range(2):
            heard = page.evaluate("heard")
            run.post("memos", key=f"{number}-{change}", value=1)
            page.wait_for_function("before => heard > before", arg=heard)
        assert len(fetches) == number
        page.evaluate("rests.at(-1)[1]()")
    assert page.evaluate("rests.slice(0, 6).map(([ms]) => ms)") == [250, 500, 1000, 2000, 4000, 4000]
