import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from audit.verifier.command import verify_file
from tests.support.team import REFUND

pytestmark = [pytest.mark.slow, pytest.mark.one_database]


def test_the_tail_follows_the_whole_log_and_waits_for_its_reader(live_team, sign_in):
    page, run = sign_in(live_team, "admin", viewport={"width": 1000, "height": 500}), live_team.agent.open()
    for number in range(8):
        run.post("memos", key=f"note{number}", value=number)
    # Without its long timers the page cannot poll, so only the socket can bring the news.
    page.add_init_script("{ const set = setTimeout; setTimeout = (f, ms) => ms >= 5000 ? 0 : set(f, ms) }")
    page.goto(f"audit/?agent={live_team.name('bot')}")
    newest, search = page.locator("#entries li").first, page.get_by_label("Search")
    search.fill("half a wor")
    live_team.set_rules(default="deny")
    expect(newest).to_contain_text("at policy version 2")
    expect(search).to_be_focused()
    expect(search).to_have_value("half a wor")

    page.locator("#entries li").last.scroll_into_view_if_needed()
    run.post("memos", key="meanwhile", value=1)
    offer = page.get_by_role("button", name="Show newer entries")
    expect(offer).to_be_visible()
    expect(newest).to_contain_text("at policy version 2")
    offer.click()
    expect(newest).to_contain_text("meanwhile")
    expect(offer).to_be_hidden()


def test_the_filters_lead_to_a_report_of_what_they_show(live_team, sign_in):
    live_team.owner.decide(live_team.agent.open().ask("refund", REFUND), "deny", reason="Paid before")
    page = sign_in(live_team, "admin")
    page.goto("audit/")
    page.get_by_role("combobox", name="Person").select_option(live_team.name("owner"))
    page.get_by_role("combobox", name="Agent").select_option(live_team.name("bot"))
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("#entries li").first).to_contain_text("denied refund")
    page.get_by_role("link", name="Report and export").click()
    with page.expect_download() as taken:
        page.get_by_role("button", name="Download the report").click()
    _, row = taken.value.path().read_text("utf-8-sig").splitlines()
    assert f'"denied","{live_team.name("owner")}","Paid before"' in row


def test_a_pack_is_taken_for_what_the_filters_show_and_its_report_opens(live_team, sign_in, browser, tmp_path):
    run, bot = live_team.agent.open(), live_team.name("bot")
    live_team.owner.decide(run.ask("refund", {**REFUND, "note": "<b>bold</b>"}), "deny", reason="Paid before")
    page = sign_in(live_team, "admin")
    page.goto(f"audit/downloads/?agent={bot}&from=2020-01-01")
    expect(page.get_by_role("checkbox", name=bot)).to_be_checked()
    with page.expect_download() as taken:
        page.get_by_role("button", name="Download the pack").click()
    key = live_team.portal.command("audit", "key")
    assert f"the 1 action of {bot}" in verify_file(str(taken.value.path()), key)

    with browser.new_page() as report:
        report.goto(Path(zipfile.ZipFile(taken.value.path()).extract("report.html", tmp_path)).as_uri())
        expect(report.get_by_role("row").filter(has_text="<b>bold</b>")).to_contain_text("Paid before")
