"""A model makes a denied call again under a new id. The person is not asked again."""

import pytest

from tests.support.team import REFUND


@pytest.fixture
def denied(team):
    run = team.agent.open()
    team.owner.decide(run.ask("refund", REFUND, key="c1", prompt="1"), "deny", reason="Outside the warranty")
    return run


def test_the_same_call_gets_the_same_denial_with_no_new_request(team, denied):
    again = denied.ask("refund", {"amount": 180.0, "order": "ORD-3300"}, key="c2", prompt="1")
    assert (again["verdict"], again["by"], again["reason"]) == ("denied", "person", "Outside the warranty")
    assert denied.types().count("approval.requested") == 1
    assert denied.ask("refund", REFUND, key="c2", retry=again["attempt"])["verdict"] == "denied"


def test_it_stands_though_policy_would_now_allow_the_call(team, denied):
    team.set_rules()
    assert denied.ask("refund", REFUND, key="c2", prompt="1")["verdict"] == "denied"


def test_another_call_and_another_run_are_asked_about(team, denied):
    assert denied.ask("refund", {**REFUND, "amount": 179}, key="c2", prompt="1")["verdict"] == "wait"
    assert denied.ask("email", REFUND, key="c3", prompt="1")["verdict"] == "go"
    assert team.agent.open().ask("refund", REFUND, prompt="1")["verdict"] == "wait"


@pytest.mark.parametrize("first", ["c1", "c2"])
def test_a_new_prompt_ends_it_only_once_the_agent_has_heard_it(denied, first):
    calls = [(first, "2"), ("c3", "2"), ("c4", "3")]
    assert [denied.ask("refund", REFUND, key=k, prompt=p)["verdict"] for k, p in calls] == ["denied", "denied", "wait"]


def test_an_edit_ends_it(team, denied):
    team.owner.control(denied, "pause")
    assert denied.ask("email")["verdict"] == "paused"
    team.owner.control(denied, "edit", instruction="The warranty was extended")
    team.owner.control(denied, "resume")
    denied.post("recheck", seq=denied.read()["seq"], credentials={})
    assert denied.ask("refund", REFUND, key="c2", prompt="1")["verdict"] == "wait"


def test_an_instruction_in_place_of_the_call_is_repeated_too_and_an_expiry_is_not(team, clock):
    run = team.agent.open()
    team.owner.decide(run.ask("refund", REFUND, key="c1"), "steer", instruction="Offer a voucher")
    assert run.ask("refund", REFUND, key="c2")["instruction"] == "Offer a voucher"
    run.ask("refund", other := {**REFUND, "amount": 200}, key="c3")
    clock(25 * 3600)
    assert [run.ask("refund", other, key=key)["verdict"] for key in ("c3", "c4")] == ["denied", "wait"]
