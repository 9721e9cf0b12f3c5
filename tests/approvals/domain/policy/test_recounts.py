"""A total holds all that may have happened, and nothing that certainly did not."""

from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.access import Caller
from approvals.commands import grants
from approvals.domain.policy import measures
from approvals.domain.records import GrantTerms
from tests.support.team import SPLIT_REFUND

HOUR = 3600


def of(amount, order="ORD-1"):
    return {"order": order, "amount": amount}


@pytest.fixture
def total(team):
    """What a further refund would find that it has come to."""
    team.set_rules(SPLIT_REFUND)

    def read(order="ORD-1"):
        [match] = team.agent.open().ask("refund", of(1000, order))["matches"]
        return float(match["reached"]) - 1000

    return read


def settled_as_not_run(team, run, args, **more):
    first = run.ask("refund", args, **more)
    run.report("refund", first, "unknown")
    team.owner.control(run, "settle", key="refund", attempt=first["attempt"], outcome="not_run")
    return first


@pytest.mark.parametrize(("outcome", "left"), [("failed", 0), ("not_run", 0), ("unknown", 60), ("done", 60)])
def test_only_a_step_that_certainly_had_no_effect_gives_its_part_back(team, total, outcome, left):
    run = team.agent.open()
    run.report("refund", run.ask("refund", of(60)), outcome)
    assert total() == left


@pytest.mark.parametrize(("retry_safe", "both"), [(False, 80), (True, 40)])
def test_an_attempt_settled_as_not_run_counts_again_once_it_reports_done(team, total, retry_safe, both):
    run = team.agent.open()
    first = settled_as_not_run(team, run, of(40), retry_safe=retry_safe)
    assert total() == 0
    run.report("refund", run.ask("refund", of(40)))
    run.report("refund", first)
    assert total() == both


@pytest.mark.parametrize("late_report_comes_last", [True, False])
def test_a_late_report_counts_with_the_arguments_that_its_attempt_had(team, total, late_report_comes_last):
    run = team.agent.open()
    first = settled_as_not_run(team, run, of(90))
    team.set_rules(SPLIT_REFUND, {"name": "all", "when": "args.amount < 1000", "then": "ask"})
    team.owner.decide(run.ask("refund", of(90)), "steer", args=of(5, "ORD-2"))
    second = run.ask("refund", of(90))
    for attempt in (second, first) if late_report_comes_last else (first, second):
        run.report("refund", attempt)
    assert (total(), total("ORD-2")) == (90, 5)


@pytest.mark.parametrize(
    "spelling", ["03300", "3300.0", "33\u200b00", "\uff13\uff1300", "+3.3e3", "3300\ufe0f", 3300.0]
)
def test_respelling_the_subject_does_not_start_another_total(team, total, ledger, spelling):
    team.agent.open().act(ledger, "refund", of(60, 3300))
    team.agent.open().act(ledger, "refund", of(30, spelling))
    assert (total("3300"), total(spelling), total("33000")) == (90, 90, 0)


def test_what_was_counted_under_its_own_spelling_still_counts(team, total, ledger, monkeypatch):
    with monkeypatch.context() as released:
        released.setattr(measures, "_spelt_alike", str)
        team.agent.open().act(ledger, "refund", of(60, "007"))
    assert total("007") == 60


@pytest.mark.parametrize("then", ["ask", "deny"])
def test_a_total_whose_terms_change_asks_while_its_window_holds_an_erased_step(team, ledger, clock, then):
    team.set_rules(SPLIT_REFUND)
    run = team.agent.open()
    run.act(ledger, "refund", of(90))
    run.post("finish", outcome="completed")
    team.portal.command("audit", "erase", run.id, "--reason", "The customer asked")
    emails = {"name": "emails", "tool": "email", "then": then, "total": {"per": "2h", "over": 5}}
    team.set_rules({**SPLIT_REFUND, "then": then, "total": {**SPLIT_REFUND["total"], "per": "2h"}}, emails)

    held = team.agent.open().ask("refund", of(20))
    assert (held["verdict"], "erased" in held["matches"][0]["error"]) == ("wait", True)
    for args in (of(101), {**of(101), "order": "03300"}):
        assert team.agent.open().ask("refund", args)["verdict"] == ("wait" if then == "ask" else "denied")
    assert team.agent.open().ask("email")["verdict"] == "go"
    clock(2 * HOUR)
    assert team.agent.open().ask("refund", of(20))["verdict"] == "go"


def test_a_standing_grant_votes_past_a_total_only_on_the_request_that_its_author_saw(team, total, ledger):
    seen, other = team.agent.open(), team.agent.open()
    seen.act(ledger, "refund", of(90), key="first")
    held, _ = (run.ask("refund", of(20)) for run in (seen, other))
    until = timezone.now() + timedelta(hours=1)
    terms = GrantTerms(
        key="k", agent=team.agent.name, tool="refund", when="true", max_uses=9, expires_at=until, reason="Fine"
    )
    grants.create(Caller.person(team.owner.name), terms, held["approval"])
    verdicts = [run.act(ledger, "refund", of(20))["verdict"] for run in (seen, other, team.agent.open())]
    assert verdicts == ["go", "wait", "wait"]
    assert team.agent.open().ask("refund", of(180, "ORD-2"))["verdict"] == "go"  # a total of nothing but this call
