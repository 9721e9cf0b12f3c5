"""Stopping and undoing a tree, and being told the truth, as a person meets them. Each page is inspected too."""

import pytest
from playwright.sync_api import expect

from tests.browser.inspection import flaws
from tests.browser.visits import enter
from tests.scenarios.test_pause import TRANSFER
from tests.support.team import LARGE_REFUND, PASSWORD, REFUND, SPLIT_REFUND, Team

pytestmark = [pytest.mark.slow, pytest.mark.one_database]


def send(page, button, **typed):
    for name, text in {"reason": "Checked by hand", **typed}.items():
        page.locator(f"[name={name}]:visible").first.fill(text)
    with page.expect_navigation():
        page.get_by_role("button", name=button).click()


def shows(page, *words):
    for said in words:
        expect(page.locator(".sheet")).to_contain_text(said)
    assert flaws(page) == []


def test_a_grace_on_everything_is_shown_and_cut_short_and_a_resume_names_each_pause(own_portal, sign_in, ledger):
    team = Team(own_portal.start())
    team.configure(tools=["refund", "wire", "delete_records"])
    run = team.agent.open(pause_points=["refund"])
    page = sign_in(team, "admin", at="pause/", outage=True)
    page.get_by_text("Let it reach its next pause point").click()
    shows(page, "in 1 run: wire and delete_records")
    send(page, "Pause every agent", grace_seconds="600")
    assert run.act(ledger, "wire")["verdict"] == "go"
    page.goto(f"runs/{run.id}/")
    shows(page, "Every agent is pausing, and some may still act", "It may still act")

    with page.expect_navigation():
        page.locator("#everything").get_by_role("button", name="Stop now").click()
    assert run.act(ledger, "delete_records")["verdict"] == "paused"
    shows(page, "Every agent is paused")
    page.get_by_role("link", name="Resume everything").click()
    shows(page, "lifts all 2 of these pauses")
    send(page, "Resume every agent")
    shows(page, "Checked by hand", "Cut the grace short")


def test_a_tree_is_taken_over_cut_frozen_and_undone_from_its_root(live_team, sign_in, ledger):
    root = live_team.agent.open(intent="Pay the suppliers")
    child = root.child(live_team.subagent(), intent="Pay Acme", prohibited_interruptions=[TRANSFER])
    root.act(ledger, "book", {"invoice": 88}, undo={"tool": "cancel", "args": {"invoice": 88}})
    child.act(ledger, "debit", {"amount": 75}, key="debit#3fa2", undo={"tool": "put_back", "args": {"amount": 75}})
    page = sign_in(live_team, "backup", at=f"runs/{root.id}/takeover/")
    page.get_by_label("Also cut").check()
    send(page, "Pause it and make me the owner")
    for run in (root, child):
        run.post("heartbeat")
    owners = sign_in(live_team, at=f"runs/{root.id}/")
    shows(owners, f"{live_team.backup.name} holds this run", "took this run over", "About debit (amount: 75)")
    owners.get_by_role("link", name="See the state at the freeze").click()
    shows(owners, f"debit (amount: 75) by {child.agent.name}")

    live_team.owner.post(f"/agents/{live_team.agent.name}/pause", reason="An incident")
    page.goto(f"runs/{root.id}/undo/")
    shows(page, "will reverse debit (amount: 75) by running put_back", "cannot be resumed", "will wait until")
    send(page, "Undo these effects")
    shows(page, "You queued the undo of 2 effects. A pause holds it up.")
    page.goto(f"agents/{live_team.agent.name}/")
    shows(page, "An incident")


def test_a_total_that_grew_an_expired_sign_in_and_going_back(live_team, sign_in):
    live_team.set_rules(SPLIT_REFUND)
    run = live_team.agent.open()
    held, other = (run.ask("refund", {**REFUND, "amount": amount}, key=str(amount)) for amount in (500, 2000))
    page = sign_in(live_team, at=f"approvals/{held['approval']}/", sockets=False)
    live_team.backup.decide(other, "approve")
    send(page, "Approve and run", reason="Small enough")
    shows(page, "grown from 500 to 2500", "now comes to 2500")

    page.context.clear_cookies(name="agentpause_session")
    send(page, "Approve and run", reason="I rang the customer")
    enter(page, live_team.owner.name, PASSWORD)
    shows(page, "nothing was decided")
    expect(page.locator("[name=reason]:visible")).to_have_value("I rang the customer")
    page.get_by_role("radio", name="Steer", exact=True).check()
    page.get_by_label("amount", exact=True).fill("400")
    send(page, "Review the change")
    send(page, "Steer and run")
    shows(page, "You steered refund")
    page.go_back()
    shows(page, "already steered")


def test_requests_and_steps_say_what_became_of_them(live_team, sign_in):
    team, run = live_team, live_team.agent.open()
    granted = run.ask("refund", REFUND, key="granted")
    team.owner.post(f"/grants/{team.grant()['id']}/revoke", reason="Too broad")
    page = sign_in(team, at=f"approvals/{granted['approval']}/")
    shows(page, "lapsed", "It will not run until a person approves it anew")
    page.goto("approvals/")
    shows(page, "lapsed after approval by")

    doomed = run.ask("refund", REFUND, key="doomed")
    team.set_rules({**LARGE_REFUND, "then": "deny"})
    page.goto(f"approvals/{doomed['approval']}/")
    shows(page, "Today's policy denies this call")
    expect(page.get_by_role("button", name="Approve and run")).to_be_disabled()

    doubt = run.ask("email", {"to": "customer@example.com"})
    run.report("email", doubt, "unknown")
    [told] = run.escalations()
    page.goto(f"escalations/{told['id']}/")
    team.backup.post(f"/escalations/{told['id']}/acknowledge", reason="Asking the mail host")
    send(page, "Acknowledge")
    shows(page, f"{team.backup.name} has already acknowledged this")
    page.goto(f"runs/{run.id}/steps/{run.steps()['email']['seq']}/")
    team.backup.control(run, "settle", key="email", attempt=doubt["attempt"], outcome="done", reason="It arrived")
    page.get_by_label("It did not run").check()
    send(page, "Record this outcome")
    shows(page, f"{team.backup.name} settled it as done")
    team.owner.control(run, "abort")
    page.goto(f"runs/{run.id}/")
    shows(page, "It will not run: the run has ended", "No mail server is set")
    shows(sign_in(team, "admin", at="notifications/deliveries/"), "not sent")


def test_a_sleep_that_became_unsound_comes_back_to_its_owner(live_team, sign_in):
    live_team.configure(dormancy={"max_count": 0, "max_total": "3h"})
    run = live_team.agent.open()
    run.sleep(live_team.name("outsider"))
    live_team.owner.control(run, "budget", key="more", count=1)
    live_team.set_person("outsider", active=False)
    page = sign_in(live_team, at=f"runs/{run.id}/resume/")
    shows(page, "it still cannot sleep")
    send(page, "Resume and let")
    assert run.sleep(live_team.name("outsider"))["verdict"] == "escalated"
    shows(page, "is no longer active. So resuming keeps it awake.")
