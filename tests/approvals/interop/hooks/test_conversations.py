import json
from functools import partial

import pytest

from tests.support.api import Caller
from tests.support.in_process import send
from tests.support.portal import together
from tests.support.team import SPLIT_REFUND


def test_a_conversation_that_goes_on_after_it_was_idle_gets_a_new_run_and_repeats_nothing(claude, clock):
    claude.prompt("Fix the build")
    call = claude.call("make")
    claude.finish(call, "built")
    clock(3601)
    replay = claude.call("make", id=call.id)
    assert replay.decision == "deny"
    assert "built" in replay.told
    assert [run.status for run in claude.runs] == ["running", "completed"]
    assert claude.run.read()["intent"] == "Fix the build"
    assert claude.call("make").answer == {}


def test_the_hooks_url_says_how_much_silence_completes_a_run(claude, clock):
    claude.options["idle_seconds"] = 600
    claude.prompt()
    clock(601)
    claude.prompt()
    assert [run.status for run in claude.runs] == ["running", "completed"]


def test_a_late_report_reaches_the_run_that_granted_the_call(claude, clock):
    call = claude.call("make")
    clock(3601)
    assert claude.step(call)["state"] == "unknown"
    clock(3601)
    claude.prompt()
    assert "may already" in claude.call("make", id=call.id).told
    claude.finish(call)
    assert claude.runs[1].steps()[call.id]["state"] == "done"
    assert claude.runs[1].escalations() == []


def test_an_approval_does_not_outlive_its_run(claude, clock):
    call = claude.held()
    claude.decide("approve")
    clock(3601)
    claude.held(id=call.id)
    claude.decide("approve")
    claude.finish(claude.call("./deploy", id=call.id))
    assert [run.steps()[call.id]["state"] for run in claude.runs] == ["done", "ready"]


def test_an_aborted_conversation_stays_stopped(claude, team, clock):
    claude.prompt()
    team.owner.control(claude.run, "abort")
    clock(7200)
    claude.prompt()
    call = claude.call("make")
    assert (call.decision, call.answer["continue"]) == ("deny", False)
    assert [run.status for run in claude.runs] == ["aborted"]


def test_a_paused_conversation_and_its_subagents_stay_stopped_until_resumed(claude, team, clock):
    claude.prompt()
    team.owner.control(claude.run, "pause", reason="Wrong branch")
    clock(7200)
    assert "Wrong branch" in claude.held("make").told
    claude.held("make", agent_id="a1", agent_type="Explore")
    assert [run.status for run in claude.runs] == ["paused"]
    team.owner.control(claude.run, "resume")
    assert claude.call("make").answer == {}


def test_no_call_runs_until_the_main_model_has_been_given_an_edit(claude, team):
    claude.held()
    team.owner.control(claude.run, "edit", instruction="Leave the database alone")
    first, second = claude.call("make"), claude.call("make test", agent_id="a1")
    assert (first.decision, second.decision) == ("deny", "deny")
    assert claude.end_batch(second, second.told, agent_id="a1") is None
    assert claude.call("make").decision == "deny"
    assert "Leave the database alone" in claude.end_batch(first, first.told)
    assert claude.call("make").answer == {}


def test_an_edit_comes_with_the_next_prompt(claude, team):
    claude.held()
    team.owner.control(claude.run, "edit", plan=["Test first"])
    assert "Test first" in claude.prompt()
    assert claude.prompt() is None


@pytest.mark.parametrize("route", ["hooks", "hooks/", "declined", "declined/"])
def test_only_an_agents_full_token_is_taken(claude, team, route):
    refused = [
        (Caller(None, "", "nonsense"), 401),
        (team.owner, 403),
        (team.caller("agent", "bot", "--scope=read"), 403),
    ]
    for claude.agent, status in refused:
        assert claude.post("Stop", path=f"/api/v1/claude/{route}").status_code == status


def test_another_agent_cannot_report_on_the_conversation(claude, team):
    call = claude.call("make")
    claude.agent = team.subagent()
    claude.finish(call)
    claude.agent = team.agent
    assert claude.step(call)["state"] == "in_flight"


@pytest.mark.parametrize(
    ("members", "status"),
    [
        ({"tool_input": "make"}, 422),
        ({"tool_name": None}, 422),
        ({"tool_use_id": "x" * 300}, 422),
        ({"session_id": "one#2"}, 422),
        ({"tool_input": {"command": "\ud83d"}}, 400),
    ],
)
def test_a_call_that_cannot_be_read_is_refused(claude, members, status):
    call = {"tool_use_id": "toolu_1", "tool_name": "Bash", "tool_input": {}, **members}
    assert claude.post("PreToolUse", **call).status_code == status
    assert claude.runs == []


@pytest.mark.parametrize(
    "content", ["[]", "null", "{", json.dumps({"hook_event_name": "PreToolUse", "session_id": "s"})]
)
def test_a_body_that_is_no_event_is_refused(claude, content):
    assert claude.post("", content=content).status_code in (400, 422)


def test_an_unknown_event_is_no_objection_and_opens_no_run(claude):
    assert claude.send("SomethingNew") == {}
    assert claude.runs == []


def test_each_route_is_in_the_schema_once(db):
    paths = send("GET", "/api/v1/schema?format=json").json()["paths"]
    assert [path for path in paths if "claude" in path] == ["/api/v1/claude/hooks", "/api/v1/claude/declined"]


def test_a_conversation_outlives_the_erasure_of_its_earlier_runs_but_not_of_its_latest(claude, team, clock):
    claude.finish(claude.call("make"))
    clock(3601)
    call = claude.call("make test")
    team.portal.command("audit", "erase", claude.runs[1].id)
    claude.finish(call)
    claude.finish(claude.call("make"))
    assert [step["state"] for step in claude.run.steps().values()] == ["done", "done"]
    team.owner.control(claude.run, "abort")
    team.portal.command("audit", "erase", claude.run.id)
    assert claude.post("PreToolUse", **call.sent).json()["code"] == "run_erased"


@pytest.mark.slow
def test_conversations_that_race_cannot_both_fit_under_a_total(live_claude):
    live_claude.team.set_rules(SPLIT_REFUND)
    conversations = [type(live_claude)(live_claude.team) for _ in range(5)]
    for order in range(6):
        args = {"order": order, "amount": 90}
        calls = together(*[partial(one.call, tool="refund", args=args) for one in conversations])
        assert [call.decision for call in calls].count(None) == 1
