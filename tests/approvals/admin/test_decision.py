import pytest

from tests.support.team import LARGE_REFUND, REFUND, SPLIT_REFUND


def test_the_page_says_what_will_run_and_why_in_order(team, visit, ledger):
    run = team.agent.open()
    run.act(ledger, "lookup_order", {"order": "ORD-3300"})
    run.post("checkpoint", key="c", next="Email the customer")
    held = run.ask("refund", {"amount": "180", "lines": [{"count": 2}]}, reason="Arrived broken")
    text = visit("owner").request(held).text
    wanted = [
        'amount text"180"',
        "count number2",
        "its own words, not verified Arrived broken",
        "Approve and run refund",
        "Abort the run",
        "“large refund” asks when args.amount > 100",
        "could not be evaluated: a value is not of the type",
        "It needs 1 vote",
        "lookup_order",
        "Email the customer",
        f"{team.name('owner')} is told in 15 minutes",
        "UTC. The step is then denied",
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


@pytest.mark.one_database
def test_a_standing_grant_votes_in_the_open_and_the_buttons_count_it(team, visit):
    team.set_person("backup", groups=["finance"])
    team.set_person("outsider", groups=["finance"])
    team.require_votes(2, "owner", "group:finance")
    owner, backup, outsider = (team.name(who) for who in ("owner", "backup", "outsider"))
    team.grant("owner")
    run, voter, author = team.agent.open(), visit("backup"), visit("owner")
    held = run.ask("refund", REFUND)
    page = voter.request(held)
    assert f"the group finance. It needs 2 votes, and has 1. {backup} and {outsider} may still vote" in page.text
    assert f"{owner} voted for it by a standing grant" in page.text
    assert "Approve and run refund" in page.text
    assert "Steer and run" in page.send("steer", arg1="150", reason="Less").text
    assert "ask for the other votes" in page.send("steer", arg1="250", reason="More").text
    assert "Repeat my grant's vote" in author.request(held).text
    inbox = author.get("inbox/").text
    assert ("To decide" in inbox, f"1 of 2 votes, approved so far by {owner} (standing grant)" in inbox) == (
        False,
        True,
    )

    page.send("approve", reason="Fine")
    assert run.ask("refund", REFUND)["verdict"] == "go"
    assert f"by {backup} and {owner} (standing grant)" in voter.get("approvals/").text


@pytest.mark.one_database
def test_a_total_is_shown_against_its_threshold(team, visit, ledger):
    team.set_rules(SPLIT_REFUND)
    run, owner = team.agent.open(), visit("owner")
    run.act(ledger, "refund", {**REFUND, "amount": 60})
    held = run.ask("refund", {**REFUND, "amount": 50.5}, key="second")
    assert "in the last day now comes to 110.5, against a threshold of 100" in owner.request(held).text
    assert "total 110.5 when asked, over 100" in owner.get("inbox/").text


@pytest.mark.one_database
def test_a_quorum_out_of_reach_is_said_plainly_and_the_way_out_works(team, visit):
    team.require_votes(2, "owner", "backup")
    run, owner = team.agent.open(), visit("owner")
    held = run.ask("refund", REFUND)
    team.backup.decide(held, "approve")
    team.set_person("backup", roles=[])
    page = owner.request(held)
    assert all(words in page.text for words in ("cannot be approved as things stand", "may no longer vote"))
    assert "too few people may vote" in owner.get("inbox/").text

    team.require_votes(1, "owner")
    [edit] = [link for link in page.links if link.endswith("/edit/")]
    owner.get(edit).send(instruction="Ask again", reason="The rule changed")
    assert "was withdrawn" in owner.request(held).text


@pytest.mark.one_database
def test_a_verdict_names_its_policy_version_and_links_it_for_those_who_may_read_it(team, visit):
    team.require_votes(1, "outsider")
    run, owner = team.agent.open(), visit("owner")
    held = run.ask("refund", REFUND)
    team.require_votes(1, "outsider", "owner")
    team.outsider.decide(held, "approve")
    run.ask("refund", REFUND)
    versions = f"agents/{team.name('bot')}/policy/versions/"
    page, guests = owner.request(held), visit("outsider").request(held)
    assert f"{versions}2/" in page.links
    assert f"{versions}3/" in owner.get(next(link for link in page.links if "/steps/" in link)).links
    assert ("Judged under version 2" in guests.text, versions in guests.html) == (True, False)


@pytest.mark.one_database
def test_where_no_grant_can_apply_the_page_says_why(team, visit):
    run, owner = team.agent.open(), visit("owner")
    for why, held in {
        "cannot answer a question": run.post("steps", key="q", attempt="a", question={"prompt": "Which?"}),
        "asked for a person to see": run.ask("refund", REFUND, key="asked", ask=True),
        "never covers such a call": run.ask("refund", {"amount": "180"}),
    }.items():
        page = owner.request(held)
        assert (why in page.text, f"{page.path}grant/" in page.links) == (True, False)
        assert owner.post(f"{page.path}grant/", reason="Anyway").status == 403
