from tests.approvals.domain.kit import stop
from tests.support.team import REFUND


def test_only_a_held_run_can_be_edited(team, run):
    assert team.owner.control(run, "edit", 409, instruction="Slow down")["code"] == "not_held"


def test_the_agent_confirms_before_it_acts_or_checkpoints(team, run):
    stop(team, run)
    for _ in range(2):
        edited = team.owner.control(run, "edit", plan=["apologise"], instruction="No refunds")
    assert (edited["plan"], edited["instructions"]) == (["apologise"], ["No refunds"])
    team.owner.control(run, "resume")

    due = run.ask("email")
    assert (due["verdict"], [edit["instruction"] for edit in due["edits"]]) == ("recheck", ["No refunds"])
    assert run.post("checkpoint", 409, key="k", plan=["refund"])["code"] == "edit_unconfirmed"
    team.owner.control(run, "edit", context={"tone": "warm"})
    run.post("recheck", 409, seq=due["seq"])
    run.post("recheck", seq=run.ask("email")["seq"])
    assert run.ask("email")["verdict"] == "go"


def test_unused_approvals_are_asked_again_even_if_policy_has_loosened(team, run):
    approved, pending = run.ask("refund", REFUND, key="a"), run.ask("refund", REFUND, key="b")
    team.owner.decide(approved, "approve")
    run.post("recheck", seq=team.owner.control(run, "edit", instruction="Think again")["seq"])
    team.set_rules()
    again = {run.ask("refund", REFUND, key=key)["approval"] for key in "ab"}
    assert again.isdisjoint({approved["approval"], pending["approval"]})


def test_sent_again_after_the_agent_confirmed_it_changes_nothing(team, run):
    run.ask("refund", REFUND)
    run.post("recheck", seq=team.owner.control(run, "edit", instruction="Ten more")["seq"])
    held = run.ask("refund", REFUND)
    assert team.owner.control(run, "edit", instruction="Ten more")["instructions"] == ["Ten more"]
    assert run.ask("refund", REFUND) == held


def test_a_decided_step_that_an_edit_drops_does_not_keep_workers_busy(team, run):
    team.owner.decide(run.ask("refund", REFUND, key="dropped"), "approve")
    stop(team, run)
    team.owner.control(run, "edit", instruction="Skip that one")
    run.post("recheck", seq=team.owner.control(run, "resume")["seq"])
    run.release(run.ask("refund", REFUND, key="other")["seq"])
    assert team.agent.claim() is None


def test_an_edit_of_a_plan_that_has_since_changed_is_refused(team, run):
    stop(team, run)
    seen = run.read()["seq"]
    team.backup.control(run, "edit", plan=["theirs"])
    assert team.owner.control(run, "edit", 409, plan=["mine"], seq=seen)["code"] == "stale"
