import pytest
from playwright.sync_api import expect

pytestmark = [pytest.mark.one_database, pytest.mark.slow]


def use(page, control, button, **typed):
    page.locator("#controls").get_by_role("link", name=control).click()
    for name, text in {"reason": f"{control} by hand", **typed}.items():
        page.locator(f"[name={name}]").fill(text)
    page.get_by_role("button", name=button).click()
    expect(page.locator("#status")).to_be_visible()


def test_pause_edit_resume_abort_and_undo(live_team, sign_in, ledger):
    root = live_team.agent.open(intent="Book the trip", plan=["Flight", "Hotel"])
    root.act(ledger, "flight", undo={"tool": "cancel_flight", "args": {}})
    root.act(ledger, "email")
    child = root.child(live_team.subagent(), intent="Find hotels")
    searching = child.ask("search")
    page = sign_in(live_team)
    page.goto(f"runs/{root.id}/")
    page.get_by_role("button", name="Resume").focus()
    expect(page.get_by_role("tooltip")).to_have_text("The run is not paused.")

    use(page, "Pause", "Pause this run")
    late = page.locator("#unstopped li")
    expect(late).to_contain_text(["has not been told yet", "Find hotels. In flight: search"])
    assert root.act(ledger, "hotel")["verdict"] == "paused"
    expect(late).to_have_count(1)
    child.report("search", searching)
    child.post("heartbeat")
    expect(page.locator("#pause")).to_contain_text("Everything has stopped")

    use(page, "Edit", "Save", plan="Flight\nHostel", instruction="Keep it cheap")
    use(page, "Resume", "Resume")
    recheck = root.act(ledger, "hostel")
    assert [(edit["plan"], edit["instruction"]) for edit in recheck["edits"]] == [
        (["Flight", "Hostel"], "Keep it cheap")
    ]
    root.post("recheck", seq=recheck["seq"])
    root.act(ledger, "hostel", undo={"tool": "cancel_hostel", "args": {}})

    use(page, "Abort", "Abort this run")
    assert (root.status, child.status) == ("aborted", "aborted")
    use(page, "Undo", "Undo these effects")
    for key in root.read()["undo_queue"] * 2:
        root.act(ledger, root.steps()[key]["tool"], key=key)
    assert [tool for tool, _ in ledger] == ["flight", "email", "hostel", "cancel_hostel", "cancel_flight"]
    expect(page.locator("#ledger tbody tr")).to_contain_text(["undone", "Cannot be undone", "undone"])
