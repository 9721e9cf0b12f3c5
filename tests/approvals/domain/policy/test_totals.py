import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.team import SPLIT_REFUND

HOUR = 3600


@pytest.fixture
def refund(team, ledger):
    """Refunds in a new run, and gives the verdict's name."""
    team.set_rules(SPLIT_REFUND)
    return lambda amount, order="ORD-1": team.agent.open().act(ledger, "refund", {"order": order, "amount": amount})[
        "verdict"
    ]


def with_total(**changes):
    return {**SPLIT_REFUND, "total": {**SPLIT_REFUND["total"], **changes}}


def test_a_total_is_exact_and_must_exceed_its_threshold(team, refund):
    team.set_rules(with_total(over="0.3"))
    assert [refund(0.1), refund(0.2), refund(0), refund(1e-30)] == ["go", "go", "go", "wait"]


def test_the_window_rolls(refund, clock):
    assert refund(60) == "go"
    clock(12 * HOUR)
    assert [refund(40), refund(1)] == ["go", "wait"]
    clock(12 * HOUR)
    assert [refund(61), refund(60), refund(1)] == ["wait", "go", "wait"]
    clock(48 * HOUR)
    assert [refund(100), refund(1)] == ["go", "wait"]


def test_only_granted_steps_count_approved_ones_included(team, refund, ledger):
    run, args = team.agent.open(), {"order": "ORD-1", "amount": 150}
    held = run.act(ledger, "refund", args)
    assert refund(10) == "go"
    team.owner.decide(held, "steer", args={"order": "ORD-1", "amount": 80})
    assert run.act(ledger, "refund", args)["verdict"] == "go"
    assert [refund(11), refund(10)] == ["wait", "go"]


def test_a_step_counts_once_however_often_it_is_granted(team, refund):
    run, args = team.agent.open(), {"order": "ORD-1", "amount": 60}
    first = run.ask("refund", args)
    run.report("refund", first, "not_run")
    second = run.ask("refund", args)
    run.report("refund", second, "failed")
    assert run.ask("refund", args, retry=second["attempt"])["verdict"] == "go"
    assert [refund(41), refund(40)] == ["wait", "go"]


def test_a_lost_answer_is_given_again_though_the_total_has_grown_since(team, refund, ledger):
    run, other, args = team.agent.open(), team.agent.open(), {"order": "ORD-1", "amount": 90}
    first = run.ask("refund", args)
    team.owner.decide(other.ask("refund", args), "approve")
    assert other.act(ledger, "refund", args)["verdict"] == "go"
    assert run.ask("refund", args, attempt=first["attempt"])["verdict"] == "go"
    run.report("refund", first, "not_run")
    assert run.ask("refund", args)["verdict"] == "wait"


def test_an_approval_that_was_not_shown_the_total_asks_again(team, refund):
    team.set_rules(SPLIT_REFUND, {"name": "flagged", "when": "has(args.flag)", "then": "ask"})
    run, args = team.agent.open(), {"order": "ORD-1", "amount": 90, "flag": True}
    team.owner.decide(run.ask("refund", args), "approve")
    assert refund(90) == "go"
    assert run.ask("refund", args)["rules"] == ["split refund", "flagged"]


@pytest.mark.parametrize(
    ("args", "why"),
    [
        ({"order": "ORD-1", "amount": -500}, "negative"),
        ({"order": "ORD-1", "amount": "18"}, "not a number"),
        ({"order": "ORD-1", "amount": True}, "not a number"),
        ({"order": "ORD-1"}, "amount"),
        ({"amount": 1}, "order"),
    ],
)
def test_a_total_that_cannot_be_worked_out_matches_and_says_why(team, refund, args, why):
    assert why in team.agent.open().ask("refund", args)["matches"][0]["error"]


def test_an_unreadable_amount_that_was_approved_leaves_the_total_in_doubt_for_its_window(team, refund, clock, ledger):
    run, args = team.agent.open(), {"order": "ORD-1", "amount": "180"}
    team.owner.decide(run.ask("refund", args), "approve")
    assert run.act(ledger, "refund", args)["verdict"] == "go"
    assert [refund(1), refund(1, "ORD-2")] == ["wait", "go"]
    clock(24 * HOUR)
    assert refund(1) == "go"


@pytest.mark.parametrize(("one", "other"), [(3300, "3300"), (3300, 3300.0), ("ORD-1", " ord-1")])
def test_respelling_the_order_does_not_split_its_total(refund, one, other):
    assert [refund(90, one), refund(90, other)] == ["go", "wait"]


def test_without_sum_and_by_it_counts_the_steps_that_meet_its_condition(team, refund):
    team.set_rules({"name": "many", "when": "args.amount > 5", "then": "deny", "total": {"per": "1h", "over": 2}})
    assert [refund(6, "a"), refund(1), refund(6, "b"), refund(6, "c"), refund(1)] == ["go", "go", "go", "denied", "go"]


def test_subagents_count_toward_the_agents_above_them_only(team, refund, ledger):
    helper, args = team.subagent(policy={"default": "allow"}), {"order": "ORD-1", "amount": 60}
    assert helper.open().act(ledger, "refund", args)["verdict"] == "go"
    assert team.agent.open().child(helper).act(ledger, "refund", args)["verdict"] == "go"
    assert [refund(41), refund(40)] == ["wait", "go"]


def test_a_new_rule_starts_with_what_its_window_already_holds(team, refund, clock, ledger):
    helper = team.subagent(policy={"default": "allow"})
    team.set_rules()
    assert refund(500) == "go"
    clock(13 * HOUR)
    assert refund(30) == "go"
    clock(12 * HOUR)
    team.agent.open().child(helper).act(ledger, "refund", {"order": "ORD-1", "amount": 30})
    team.set_rules(SPLIT_REFUND)
    assert [refund(41), refund(40)] == ["wait", "go"]
    clock(12 * HOUR)
    assert [refund(31), refund(30)] == ["wait", "go"]


def test_changing_dropping_or_doubling_a_rule_neither_loses_nor_doubles_a_step(team, refund):
    assert refund(40) == "go"
    team.set_rules({**with_total(over=101), "name": "renamed"}, with_total(over=1000))
    assert refund(20) == "go"
    team.set_rules()
    assert refund(20) == "go"
    team.set_rules(SPLIT_REFUND)
    assert [refund(21), refund(20)] == ["wait", "go"]


def test_a_total_reads_two_tallies_however_many_its_window_holds(team, refund):
    for _ in range(12):
        refund(1)
    run = team.agent.open()
    with CaptureQueriesContext(connection) as queries:
        assert run.ask("refund", {"order": "ORD-1", "amount": 89})["matches"][0]["reached"] == "101"
    reads = [query["sql"] for query in queries if '"approvals_tally"."bucket" =' in query["sql"]]
    reads = [sql for sql in reads if '"superseded" AND' not in sql]
    assert [sql.endswith("LIMIT 1") for sql in reads] == [True, True]


def test_a_step_that_is_granted_again_counts_once_and_from_then(team, refund, clock, ledger):
    run, args = team.agent.open(), {"order": "ORD-1", "amount": 60}
    run.report("refund", run.ask("refund", args), "not_run")
    clock(23 * HOUR)
    assert run.act(ledger, "refund", args)["verdict"] == "go"
    assert [refund(41), refund(20)] == ["wait", "go"]
    clock(2 * HOUR)
    assert [refund(21), refund(20)] == ["wait", "go"]
