import pytest

from tests.support.team import LARGE_REFUND, REFUND


def test_the_page_says_what_will_run_and_why_in_order(team, visit, ledger):
    run = team.agent.open()
    run.act(ledger, "lookup_order", {"order": "ORD-3300"})
    run.post("checkpoint", key="c", next="Email the customer")
    held = run.ask("refund", {"amount": "180", "lines": [{"count": 2}]}, reason="Arrived broken")
    text = visit("owner").request(held).text
    wanted = [
        'amount text"180"',
        "count number2",
        "“large refund” asks when args.amount > 100",
        "could not be evaluated: a value is not of the type",
        "It needs 1 vote",
        "its own words, not verified Arrived broken",
        "lookup_order",
        "Email the customer",
        f"{team.name('owner')} is told in 15 minutes",
        "UTC. The step is then denied",
        "Approve and run refund",
        "Abort the run",
    ]
    places = [text.index(words) for words in wanted]
    assert places == sorted(places)


@pytest.mark.parametrize(("decision", "effects"), [("approve", [("refund", REFUND)]), ("deny", [])])
def test_a_decision_needs_a_reason_and_leads_to_the_next_request(team, visit, ledger, decision, effects):
    run, owner = team.agent.open(), visit("owner")
    first, second = run.ask("refund", REFUND), run.ask("refund", REFUND, key="second")
    assert "Pick a reason" in owner.request(first).send(decision, reason=" ").text
    assert run.ask("refund", REFUND)["verdict"] == "wait"

    page = owner.request(first).send(decision, reason="Two\r\nlines")
    assert (page.path, run.journal()[-1]["data"]["reason"]) == (f"approvals/{second['approval']}/", "Two\nlines")
    assert page.send("deny", preset="Against policy").path == "inbox/"
    run.act(ledger, "refund", REFUND)
    assert ledger == effects


@pytest.mark.parametrize(
    ("who", "status", "why"),
    [("outsider", 404, "No such approval"), ("auditor", 403, "approver role"), ("admin", 403, "Only the owners")],
)
def test_those_without_a_vote_are_told_why_and_change_nothing(team, visit, who, status, why):
    run = team.agent.open()
    page = visit(who).request(run.ask("refund", REFUND))
    assert why in page.text
    assert all("disabled" in button for button in page.buttons if "primary" in button.get("class", ""))
    before = run.types()
    for decision in ("approve", "deny", "steer"):
        assert visit(who).post(page.path, decision=decision, reason="Mine", mode="args", arg1="1").status == status
    assert run.types() == before


def test_a_stale_form_says_who_decided_and_keeps_what_was_typed(team, visit):
    run = team.agent.open()
    held = run.ask("refund", REFUND)
    stale = visit("owner").request(held)
    team.backup.decide(held, "deny")
    for page in (stale.send("approve", reason="My words"), stale.send("steer", arg1="90", reason="My words")):
        assert f"Your decision was not recorded. This request was already denied by {team.name('backup')}" in page.text
        assert "My words" in page.html
    assert run.ask("refund", REFUND)["verdict"] == "denied"


def test_a_vote_short_of_the_quorum_is_named_as_such(team, visit):
    team.set_rules({**LARGE_REFUND, "quorum": 2})
    held = team.agent.open().ask("refund", REFUND)
    page = visit("owner").request(held)
    assert "Add my vote to run refund" in page.text
    assert "It needs more" in page.send("approve", reason="Fine by me").text
    assert "You have voted" in visit("owner").request(held).text
    other = visit("backup").request(held).text
    assert all(words in other for words in ("and has 1", "“Fine by me”", "Approve and run refund"))


def test_neither_a_get_nor_a_post_without_csrf_decides(team, visit):
    run, owner = team.agent.open(), visit("owner")
    page = owner.request(run.ask("refund", REFUND))
    owner.get(page.path, decision="approve", reason="By link")
    assert page.send("approve", reason="Forged", csrfmiddlewaretoken="").status == 403
    assert run.ask("refund", REFUND)["verdict"] == "wait"
