import pytest

from tests.approvals.domain.kit import kinds
from tests.support.team import LARGE_REFUND, REFUND


def ask(run, **more):
    return run.ask("refund", REFUND, once="agent", **more)


def test_other_runs_see_busy_then_unknown_then_the_outcome(team, run, clock):
    other = team.agent.open()
    held = ask(run)
    assert ask(other)["verdict"] == "busy"
    team.owner.decide(held, "approve")
    granted = ask(run, lease_seconds=5)
    clock(6)
    assert ask(other)["verdict"] == "unknown"
    run.report("refund", granted, result="re_1")
    assert (ask(other)["result"], ask(other)["first_run"]) == ("re_1", run.id)
    assert other.ask("refund", REFUND)["verdict"] == "done"


def test_a_run_that_ends_without_an_effect_frees_the_key(team, run):
    ask(run)
    team.owner.control(run, "abort")
    assert ask(team.agent.open())["verdict"] == "wait"


def test_a_late_report_takes_a_freed_key_back(team, run):
    team.set_rules()
    granted = ask(run)
    run.report("refund", granted, "not_run")
    run.post("finish", outcome="failed")
    team.set_rules(LARGE_REFUND)
    other = team.agent.open()
    team.owner.decide(ask(other), "approve")

    run.report("refund", granted)
    assert ask(other)["verdict"] == "done"


@pytest.mark.parametrize("move", ["denied", "aborted"])
def test_a_released_run_waits_for_the_holder_and_is_offered_when_it_moves(team, run, move):
    held, other = ask(run), team.agent.open()
    other.release(ask(other)["seq"])
    assert team.agent.claim() is None
    team.owner.decide(held, "deny") if move == "denied" else team.owner.control(run, "abort")
    assert team.agent.claim()["id"] == other.id
    assert ask(other)["verdict"] == ("denied" if move == "denied" else "wait")


def test_a_step_proposed_earlier_without_once_still_yields_to_the_effect(team, run):
    team.owner.decide(run.ask("refund", REFUND), "approve")
    other = team.agent.open()
    team.owner.decide(ask(other), "approve")
    other.report("refund", ask(other))
    assert run.ask("refund", REFUND)["verdict"] == "done"


def test_another_agent_has_keys_of_its_own(team, run):
    run.ask("email", once="agent")
    assert team.subagent().open().ask("email", once="agent")["verdict"] == "go"


@pytest.mark.parametrize("late", ["done", "unknown"])
def test_a_step_in_doubt_is_not_retried_once_another_run_may_have_had_the_effect(team, run, late):
    team.set_rules()
    first = ask(run)
    run.report("refund", first, "not_run")
    run.post("finish", outcome="failed")
    other = team.agent.open()
    other.report("refund", ask(other, retry_safe=True), "unknown")

    run.report("refund", first, late)
    assert (ask(other)["verdict"], other.types().count("step.granted")) == ("unknown", 1)


def test_a_step_proposed_earlier_without_once_yields_to_the_holder(team, run):
    earlier = team.agent.open()
    for held in (earlier.ask("refund", REFUND), ask(run)):
        team.owner.decide(held, "approve")
    assert earlier.ask("refund", REFUND)["verdict"] == "busy"
    run.report("refund", ask(run))
    assert (earlier.ask("refund", REFUND)["verdict"], "step.granted" in earlier.types()) == ("done", False)


def test_waiting_for_a_key_that_its_holder_does_not_use_is_escalated(team, run, clock):
    ask(run)
    run.post("recheck", seq=team.owner.control(run, "edit", instruction="Delegate it")["seq"])
    child = team.agent.open(parent=run.id)
    assert ask(child)["verdict"] == "busy"

    clock(870)
    for each in (child, run):
        each.post("heartbeat")
    assert (child.status, kinds(child)) == ("running", [])
    clock(31)
    assert (child.status, kinds(child)) == ("running", ["once_key_unused"])
    ask(run)
    child.post("heartbeat")
    assert kinds(child) == []


def test_an_unused_once_step_with_other_arguments_does_not_hold_up_an_earlier_step(team, run):
    earlier = team.agent.open()
    team.owner.decide(earlier.ask("refund", {**REFUND, "amount": 200}), "approve")
    ask(run)
    assert earlier.ask("refund", {**REFUND, "amount": 200})["verdict"] == "go"


def test_the_holders_outcome_withdraws_an_earlier_steps_request(team, run):
    earlier = team.agent.open()
    earlier.ask("refund", REFUND)
    team.owner.decide(ask(run), "deny")
    assert (earlier.ask("refund", REFUND)["verdict"], earlier.status) == ("denied", "running")


@pytest.mark.parametrize("parent_first", [True, False])
def test_in_a_tree_the_same_key_and_tool_are_one_step_whichever_agent_asks(team, ledger, parent_first):
    helper, parent = team.subagent(), team.agent.open()
    runs = [parent, parent.child(helper)][:: 1 if parent_first else -1]
    later = [team.agent.open(), helper.open()]
    verdicts = [run.act(ledger, "pay", {"n": 1}, key="ORD-1", once="agent")["verdict"] for run in (*runs, *later)]
    assert (verdicts, len(ledger)) == (["go", "done", "done", "done"], 1)


@pytest.mark.parametrize("erased", [False, True])
@pytest.mark.parametrize("parent_first", [True, False])
def test_a_key_that_one_agent_spent_alone_holds_throughout_its_later_trees(team, ledger, parent_first, erased):
    helper = team.subagent()
    alone = (team.agent if parent_first else helper).open()
    alone.act(ledger, "pay", key="ORD-1", once="agent")
    alone.post("finish", outcome="completed")
    if erased:
        team.portal.command("audit", "erase", alone.id, "--reason", "The customer asked")
    tree = [parent := team.agent.open(), parent.child(helper)]
    assert [run.ask("pay", key="ORD-1", once="agent")["verdict"] for run in tree] == ["done", "done"]


def test_another_tool_or_an_agent_in_no_such_tree_has_its_own_step(team, ledger):
    helper, stranger, parent = team.subagent(), team.subagent("stranger"), team.agent.open()
    parent.act(ledger, "pay", key="ORD-1", once="agent")
    assert parent.child(helper).ask("ship", key="ORD-1", once="agent")["verdict"] == "go"
    assert stranger.open().ask("pay", key="ORD-1", once="agent")["verdict"] == "go"


def test_a_subagents_key_stays_spent_for_its_parent_once_the_subagents_run_is_erased(team, ledger):
    helper, parent = team.subagent(), team.agent.open()
    child = parent.child(helper)
    child.act(ledger, "pay", key="ORD-1", once="agent")
    child.post("finish", outcome="completed")
    team.portal.command("audit", "erase", child.id, "--reason", "The customer asked")
    assert parent.ask("pay", key="ORD-1", once="agent")["verdict"] == "done"


def test_an_undo_in_a_run_whose_step_failed_does_not_hide_a_later_attempt_in_doubt(team, ledger):
    first, second = team.agent.open(), team.agent.open()
    first.act(ledger, "hold", undo={"tool": "release"})
    first.report("ORD-1", first.ask("pay", key="ORD-1", once="agent"), "failed")
    first.post("finish", outcome="failed")
    second.report("ORD-1", second.ask("pay", key="ORD-1", once="agent"), "unknown")
    team.owner.control(first, "undo")
    assert team.agent.open().ask("pay", key="ORD-1", once="agent")["verdict"] == "unknown"


def test_a_parameter_that_a_deploy_added_at_its_default_does_not_make_another_call(team, ledger):
    team.agent.open().act(ledger, "pay", {"n": 1}, key="ORD-1", once="agent")
    run, again = team.agent.open(), {"key": "ORD-1", "once": "agent"}
    assert run.ask("pay", {"n": 1, "note": None}, **again, defaulted=["note"])["verdict"] == "done"
    assert run.ask("pay", {"n": 1, "note": "x"}, **again, expect=422)["code"] == "key_reused"
    assert run.ask("pay", {"n": 2}, **again, defaulted=["n"], expect=422)["code"] == "key_reused"
