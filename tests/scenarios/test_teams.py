"""Standing grants, quorums and totals through the API."""

from collections import Counter
from functools import partial

from audit import journal
from tests.support.portal import together
from tests.support.team import REFUND, SPLIT_REFUND


def test_of_two_in_three_one_person_voting_twice_counts_once(team, ledger):
    team.require_votes(2, "owner", "backup", "outsider")
    run = team.agent.open()
    held = run.act(ledger, "refund", REFUND)
    for _ in range(2):
        approval = team.owner.decide(held, "approve")
        assert (approval["status"], [vote["person"] for vote in approval["votes"]]) == ("pending", [team.owner.name])
        assert run.act(ledger, "refund", REFUND)["verdict"] == "wait"
    assert team.outsider.decide(held, "approve")["status"] == "approved"
    run.act(ledger, "refund", REFUND)
    assert ledger == [("refund", REFUND)]


def test_two_90_dollar_refunds_on_one_order_trip_a_cumulative_100_dollar_rule(team, ledger):
    team.set_rules(SPLIT_REFUND)
    first, second, other = ({"order": order, "amount": 90} for order in ("ORD-1", "ORD-1", "ORD-2"))
    verdicts = [team.agent.open().act(ledger, "refund", args) for args in (first, second, other)]
    assert [verdict["verdict"] for verdict in verdicts] == ["go", "wait", "go"]
    assert (verdicts[1]["rules"], verdicts[1]["matches"][0]["reached"]) == (["split refund"], "180")
    assert ledger == [("refund", first), ("refund", other)]


def test_refunds_sent_at_the_same_moment_trip_it_too(live_team):
    live_team.set_rules(SPLIT_REFUND)
    helper = live_team.subagent(policy={"default": "allow"})
    runs = [live_team.agent.open() for _ in range(3)] + [live_team.agent.open().child(helper) for _ in range(3)]
    for order in range(8):
        args = {"order": f"ORD-{order}", "amount": 90}
        verdicts = together(*[partial(run.ask, "refund", args, key=f"refund-{order}") for run in runs])
        assert Counter(verdict["verdict"] for verdict in verdicts) == {"go": 1, "wait": 5}


def test_one_standing_grant_covers_50_like_requests_and_logs_each(team, ledger):
    grant = team.grant(max_uses=50)
    runs = [team.agent.open() for _ in range(5)]
    assert runs[0].act(ledger, "refund", {"order": "unlike", "amount": 201})["verdict"] == "wait"
    verdicts = [runs[n % 5].act(ledger, "refund", REFUND, key=f"refund-{n}")["verdict"] for n in range(51)]
    assert (verdicts, len(ledger)) == (["go"] * 50 + ["wait"], 50)

    uses = [entry.data for entry in journal.read(f"grant:{grant['id']}") if entry.type == "grant.used"]
    assert [use["use"] for use in uses] == list(range(1, 51))
    granted = {(run.id, e["seq"]) for run in runs for e in run.journal() if e["type"] == "step.granted"}
    assert {(use["run"], use["seq"]) for use in uses} == granted
    assert team.owner.get(f"/grants/{grant['id']}")["status"] == "used_up"


def test_a_standing_grant_is_never_used_more_often_than_it_allows(live_team):
    runs = [live_team.agent.open() for _ in range(6)]
    for round_ in range(4):
        live_team.grant(max_uses=2, when=f"args.round == {round_}")
        args = {**REFUND, "round": round_}
        verdicts = together(*[partial(run.ask, "refund", args, key=f"refund-{round_}") for run in runs])
        assert Counter(verdict["verdict"] for verdict in verdicts) == {"go": 2, "wait": 4}
