import pytest

from tests.approvals.domain.kit import kinds, stop
from tests.support.team import LARGE_REFUND, REFUND

TRANSFER = {"name": "transfer", "tools": ["debit", "fee", "credit"], "reason": "Money in flight", "max_seconds": 60}


@pytest.fixture
def run(team, ledger):
    run = team.agent.open(prohibited_interruptions=[TRANSFER], credentials=["bank"])
    run.act(ledger, "debit")
    return run


def test_after_an_abort_the_rest_goes_once_in_order(team, run, ledger):
    assert team.owner.control(run, "abort")["unacknowledged"] == [run.id]
    verdicts = [
        run.act(ledger, tool, key=str(n))["verdict"] for n, tool in enumerate(["credit", "fee", "fee", "credit"])
    ]
    assert (verdicts, run.read()["unacknowledged"]) == (["ended", "go", "ended", "go"], [])


def test_its_approvals_survive_an_abort_and_policy_still_applies(team, run, ledger):
    team.set_rules({**LARGE_REFUND, "tool": "fee"}, {"name": "no", "tool": "credit", "then": "deny"})
    held = run.act(ledger, "fee", REFUND)
    team.owner.control(run, "abort")
    team.owner.decide(held, "approve")
    assert [run.act(ledger, tool, REFUND)["verdict"] for tool in ("fee", "credit")] == ["go", "denied"]


def test_two_under_way_both_finish(team, run, ledger):
    run.act(ledger, "debit", key="debit 2")
    stop(team, run)
    verdicts = [run.act(ledger, tool, key=f"{tool} {n}")["verdict"] for tool in ("fee", "credit") for n in (1, 2, 3)]
    assert (verdicts, run.status) == (["go", "go", "paused"] * 2, "paused")


def test_a_step_that_did_not_run_may_still_go(team, run):
    stop(team, run)
    run.report("fee", run.ask("fee"), "not_run")
    assert run.ask("fee")["verdict"] == "go"


@pytest.mark.parametrize("how", ["failed", "denied", "timed_out", "forced"])
def test_closing_incomplete_escalates(team, run, clock, how):
    stop(team, run)
    if how == "failed":
        run.report("fee", run.ask("fee"), "failed")
    elif how == "denied":
        team.owner.decide(run.ask("fee", ask=True), "deny")
    elif how == "timed_out":
        clock(61)
    else:
        team.owner.control(run, "pause", force=True)
    assert (run.status, kinds(run)) == ("paused", ["interrupted"])
    assert run.ask("fee", key="late")["verdict"] == "paused"


def test_one_grant_cannot_open_several(team):
    twins = [TRANSFER, {**TRANSFER, "name": "twin"}]
    team.agent.post("/runs", 422, key="k", intent="x", prohibited_interruptions=twins)


def test_it_never_opens_once_a_pause_is_requested(team):
    run = team.agent.open(prohibited_interruptions=[TRANSFER], pause_points=["email"])
    lost_answer = run.ask("debit", attempt="a1")
    team.owner.control(run, "pause")
    assert run.ask("debit", attempt="a1")["verdict"] == "paused"
    run.report("debit", lost_answer, "not_run")
    assert (run.status, kinds(run), run.ask("fee")["verdict"]) == ("paused", [], "paused")


@pytest.mark.parametrize(
    ("edits", "verdict"), [(["before"], "wait"), (["during"], "go"), (["before", "during"], "wait")], ids=str
)
def test_it_keeps_only_the_approvals_that_stood_when_it_opened(team, ledger, edits, verdict):
    def edit(moment):
        if moment in edits:
            run.ask("refund", REFUND)  # a run that waits can be edited
            run.post("recheck", seq=team.owner.control(run, "edit", instruction=f"Think again, {moment}")["seq"])

    run = team.agent.open(prohibited_interruptions=[TRANSFER])
    team.owner.decide(run.ask("fee", ask=True), "approve")
    edit("before")
    run.act(ledger, "debit")
    edit("during")
    assert run.ask("fee")["verdict"] == verdict


def test_a_vote_from_before_an_edit_does_not_outlive_the_interruption_that_kept_it(team, ledger, clock):
    team.set_rules({"name": "fees", "tool": "fee", "then": "ask", "quorum": 2})
    run = team.agent.open(prohibited_interruptions=[TRANSFER])
    run.act(ledger, "debit")
    held = run.ask("fee")
    team.owner.decide(held, "approve")
    team.owner.control(run, "edit", instruction="Think again")
    clock(61)
    run.post("recheck", seq=run.read()["seq"])
    team.backup.decide(held, "approve")
    assert run.ask("fee")["verdict"] == "wait"
