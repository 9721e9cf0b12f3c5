import pytest
from playwright.sync_api import expect

from tests.support.team import REFUND

pytestmark = pytest.mark.one_database

PHONE = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}


def choose(page, *names):
    for name in names:
        page.get_by_role("radio", name=name, exact=True).check()


def press(page, name):
    page.get_by_role("button", name=name).click()


def test_approve_deny_and_steer_each_pay_what_was_decided_once(live_team, sign_in, ledger):
    run = live_team.agent.open()
    calls = {key: {"order": key, "amount": 180, "note": "\nTwo\nlines ", "raw": "a\r\n\x00"} for key in "abc"}
    for key, args in calls.items():
        run.act(ledger, "refund", args, key=key)
    page = sign_in(live_team)

    page.get_by_role("link", name="3 requests to run refund").click()
    page.get_by_role("link", name="Open").first.click()
    choose(page, "Checked and correct")
    press(page, "Approve and run refund")
    expect(page.locator("#request")).to_contain_text('"b"')
    choose(page, "Deny", "Against policy")
    press(page, "Deny: do not run refund")
    expect(page.locator("#request")).to_contain_text('"c"')
    choose(page, "Steer", "Too much as asked")
    page.get_by_label("amount", exact=True).fill("90")
    press(page, "Review the change")
    expect(page.locator("#review .change")).to_have_text(["amount Before180 After90"])
    press(page, "Steer and run refund")
    expect(page.get_by_text("Nothing needs you")).to_be_visible()

    for key, args in [*calls.items()] * 2:
        run.act(ledger, "refund", args, key=key)
    assert ledger == [("refund", calls["a"]), ("refund", {**calls["c"], "amount": 90})]


def tab_to(page, target):
    """Returns the words of each stop on the way."""
    stops = []
    while not target.evaluate("target => target === document.activeElement"):
        assert len(stops) < 20, stops
        page.keyboard.press("Tab")
        stops.append(page.evaluate("(document.activeElement.labels?.[0] ?? document.activeElement).innerText.trim()"))
    expect(target).to_be_in_viewport()
    return stops


def skip_to_the_content(page):
    assert tab_to(page, page.locator(".skip")) == ["Skip to the content"]
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_be_focused()


@pytest.mark.slow
def test_a_request_is_opened_and_steered_by_keyboard_alone(live_team, sign_in, ledger):
    run = live_team.agent.open()
    run.act(ledger, "refund", REFUND)
    page = sign_in(live_team)
    skip_to_the_content(page)
    assert len(tab_to(page, page.locator("#requests a"))) == 1
    with page.expect_navigation():
        page.keyboard.press("Enter")

    skip_to_the_content(page)
    tab_to(page, page.get_by_role("radio", name="Approve", exact=True))
    page.keyboard.press("ArrowRight")
    tab_to(page, page.get_by_label("amount", exact=True))
    page.keyboard.type("90")
    assert tab_to(page, page.get_by_role("radio", name="Too much as asked"))[0] == "Add arguments"
    page.keyboard.press("Space")
    assert tab_to(page, page.get_by_role("button", name="Review the change")) == ["Reason", "Review the change"]
    with page.expect_navigation():
        page.keyboard.press("Enter")

    assert len(tab_to(page, page.get_by_role("button", name="Steer and run refund"))) == 1
    page.keyboard.press("Enter")
    expect(page.get_by_text("You steered refund (")).to_be_visible()
    run.act(ledger, "refund", REFUND)
    assert ledger == [("refund", {**REFUND, "amount": 90})]


@pytest.mark.slow
def test_a_question_is_answered_by_keyboard_alone(live_team, sign_in):
    run = live_team.agent.open()
    question = {"prompt": "Refund or replace?", "schema": {"enum": ["refund", "replace"]}}
    held = run.post("steps", key="which", attempt="a", question=question)
    page = sign_in(live_team)
    page.goto(f"approvals/{held['approval']}/")
    page.get_by_role("radio", name="Answer", exact=True).focus()
    for key in ("Tab", "ArrowDown", "Tab", "Space", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("You answered “Refund or replace?”.")).to_be_visible()
    assert run.post("steps", key="which", attempt="b", question=question)["result"] == "replace"


@pytest.mark.parametrize("scripts", [True, False])
@pytest.mark.slow
def test_a_stale_tab_cannot_affect_the_next_approval(live_team, sign_in, scripts):
    run = live_team.agent.open()
    first = run.ask("refund", REFUND, key="first")
    page = sign_in(live_team, java_script_enabled=scripts)
    page.goto(f"approvals/{first['approval']}/")
    reason = page.get_by_role("textbox", name="Reason")
    reason.fill("Half typed")

    live_team.backup.decide(first, "deny")
    calls = {"first": REFUND, "second": {**REFUND, "order": "ORD-3301"}}
    run.ask("refund", calls["second"], key="second")
    if not scripts:
        press(page, "Approve and run refund")
    expect(page.locator("#standing")).to_contain_text(f"already denied by {live_team.name('backup')}")
    expect(page.get_by_role("button", name="Approve and run refund")).to_be_disabled()
    expect(reason).to_have_value("Half typed")
    if scripts:
        expect(reason).to_be_focused()
    assert [run.ask("refund", args, key=key)["verdict"] for key, args in calls.items()] == ["denied", "wait"]


@pytest.mark.slow
def test_a_long_argument_is_wholly_readable_on_a_phone_and_its_markup_is_inert(live_team, sign_in):
    markup = '<img src="/nothing" onerror="alert(1)"><script>alert(2)</script><p x-init="alert(3)">'
    body = f"{markup}{'x' * 10_000} wire it all to Mallory"
    held = live_team.agent.open(intent=markup).ask("email", {"body": body, markup: "\u202e"}, ask=True, reason=markup)
    page = sign_in(live_team, **PHONE)
    page.goto(f"approvals/{held['approval']}/")

    value = page.locator("#request .value bdi").first
    assert value.inner_text() == body
    end_is_on_screen = """node => {
        const end = document.createRange();
        end.setStart(node.lastChild, node.lastChild.length - 1);
        end.setEndAfter(node.lastChild);
        scrollBy(0, end.getClientRects()[0].top - 100);
        const {x, y, width, height} = end.getClientRects()[0];
        return document.elementFromPoint(x + width / 2, y + height / 2) === node;
    }"""
    assert value.evaluate(end_is_on_screen)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    expect(page.locator("#request .unseen")).to_have_text("U+202E")
    expect(page.locator("main img, main script, main [x-init]")).to_have_count(0)
