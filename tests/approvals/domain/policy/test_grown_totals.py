"""A vote is cast on a figure, and counts only while the total has not grown past it."""

import pytest

from tests.support.team import SPLIT_REFUND


@pytest.fixture
def run(team):
    team.set_rules(SPLIT_REFUND)
    return team.agent.open()


def ask(run, key, amount=500, order="ORD-1"):
    return run.ask("refund", {"order": order, "amount": amount}, key=key)


def totals(team, held):
    return team.owner.get(f"/approvals/{held['approval']}")["totals"]


def approve(team, held):
    return team.owner.decide(held, "approve", totals=totals(team, held))


def test_the_present_figure_has_what_was_granted_and_what_is_approved_and_not_yet_run(team, run):
    held, granted, approved, elsewhere = ask(run, "a"), ask(run, "b"), ask(run, "c", 1500), ask(run, "d", order="ORD-2")
    for other in (granted, approved, elsewhere):
        approve(team, other)
    assert ask(run, "b")["verdict"] == "go"
    assert (held["matches"][0]["reached"], totals(team, held)) == ("500", {f"{team.agent.name}:split refund": "2500"})


@pytest.mark.parametrize(
    "decision", [{"decision": "approve"}, {"decision": "steer", "args": {"order": "ORD-1", "amount": 400}}]
)
@pytest.mark.parametrize("names_its_figure", [True, False])
def test_a_vote_on_a_figure_that_is_already_stale_does_not_let_the_step_go(team, run, decision, names_its_figure):
    held, other = ask(run, "a"), ask(run, "b")
    seen = totals(team, held)
    approve(team, other)
    assert ask(run, "b")["verdict"] == "go"
    if names_its_figure:
        assert "from 500 to 1000" in team.owner.decide(held, expect=409, totals=seen, **decision)["detail"]
    else:
        team.owner.decide(held, **decision)
    again = ask(run, "a")
    assert again["verdict"] == "wait"
    approve(team, again)
    assert ask(run, "a")["verdict"] == "go"


def test_a_total_that_grows_after_the_vote_asks_again(team, run):
    first, second = ask(run, "a"), ask(run, "b")
    approve(team, first)
    approve(team, second)
    assert [ask(run, key)["verdict"] for key in "ba"] == ["go", "wait"]


def test_requests_that_are_approved_on_their_present_figures_and_run_in_that_order_ask_once(team, run):
    for held in [ask(run, key) for key in "abc"]:
        approve(team, held)
    assert [ask(run, key)["verdict"] for key in "abc"] == ["go"] * 3


def test_a_quorum_stands_on_the_lowest_figure_that_a_voter_saw(team, run):
    team.set_rules({**SPLIT_REFUND, "quorum": 2})
    held, other = ask(run, "a"), ask(run, "b")
    approve(team, held)
    for voter in (team.owner, team.backup):
        voter.decide(other, "approve")
    assert ask(run, "b")["verdict"] == "go"
    assert team.backup.decide(held, "approve", totals=totals(team, held))["status"] == "approved"
    assert ask(run, "a")["verdict"] == "wait"


@pytest.mark.parametrize("figure", ["NaN", "Infinity", "many", None, [1]])
def test_a_figure_must_be_a_number(team, run, figure):
    held = ask(run, "a")
    team.owner.decide(held, "approve", 422, totals=dict.fromkeys(totals(team, held), figure))
