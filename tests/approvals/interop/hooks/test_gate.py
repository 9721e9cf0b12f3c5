from concurrent.futures import ThreadPoolExecutor

import pytest

from approvals.api.threads import THREADS
from tests.support.portal import eventually, together

HEADLESS = {"Agentpause-Defer": "1", "Claude-Entrypoint": "sdk-cli"}


def test_no_objection_is_an_empty_answer_and_the_call_is_a_step_of_the_prompts_run(claude):
    claude.prompt("Fix the\nbuild")
    call = claude.call("make")
    assert call.answer == {}
    assert claude.finish(call, {"stdout": "built"}) == {}
    assert claude.run.read()["intent"] == "Fix the build"
    assert (claude.step(call)["state"], claude.step(call)["result"]) == ("done", {"stdout": "built"})


def test_a_policy_denial_is_a_200_that_says_why(claude, team):
    team.set_rules({"name": "no shell", "tool": "Bash", "then": "deny"})
    call = claude.call("make")
    assert call.decision == "deny"
    assert '"no shell"' in call.told


def test_a_held_call_that_comes_again_runs_once_as_approved(claude, client):
    first = claude.held(args={"command": "./deploy", "description": "Ship it"})
    assert f"/{claude.pending()[0]}" in first.told
    claude.held(args={"command": "./deploy", "description": "Try again"})
    assert len(claude.pending()) == 1
    claude.decide("approve")
    assert "./deploy" in claude.prompt()

    again = claude.call(args={"command": "./deploy", "description": "Deploy now"})
    assert again.answer["hookSpecificOutput"] == {
        "hookEventName": "PreToolUse",
        "updatedInput": first.sent["tool_input"],
    }
    claude.finish(again)
    assert claude.step(first)["state"] == "done"
    assert "Already done" in claude.call(id=again.id, args=again.sent["tool_input"]).told
    claude.held()
    assert len(claude.pending()) == 1


@pytest.mark.parametrize(
    "other",
    [
        {"args": {"command": "./deploy --prod"}},
        {"args": {"command": "./deploy", "dangerouslyDisableSandbox": True}},
        {"cwd": "/elsewhere"},
    ],
)
def test_an_approval_covers_no_other_call(claude, other):
    first = claude.held()
    claude.decide("approve")
    assert claude.call("./deploy", id=first.id, **other).decision == "deny"
    claude.held(**other)
    assert len(claude.pending()) == 1


def test_an_approval_covers_no_other_conversation(claude):
    claude.held()
    claude.decide("approve")
    claude.session = "another"
    claude.held()


def test_a_description_counts_in_any_tool_but_a_shell(claude, team):
    team.set_rules(default="ask")
    claude.held(tool="mcp__tracker__file", args={"description": "A typo"})
    claude.decide("approve")
    claude.held(tool="mcp__tracker__file", args={"description": "The passwords"})


def test_identical_parallel_calls_need_an_approval_each(claude):
    first, second = claude.call("./deploy"), claude.call("./deploy")
    assert len(claude.pending()) == 2
    claude.prompt()
    claude.team.owner.decide(claude.pending()[1], "approve")
    assert [claude.call("./deploy").decision for _ in range(2)] == [None, "deny"]
    assert [claude.step(call)["state"] for call in (first, second)] == ["waiting", "in_flight"]


def test_a_steer_changes_the_input_tells_the_model_and_allows_nothing(claude):
    claude.held()
    claude.decide("steer", args={"command": "./deploy --staging"}, instruction="Staging first")
    call = claude.call("./deploy")
    assert (call.decision, call.sent["tool_input"]) == (None, {"command": "./deploy --staging"})
    assert "./deploy --staging" in call.told
    assert "Staging first" in call.told


def test_a_denial_stands_for_the_same_call_until_the_user_gives_a_new_prompt(claude):
    claude.held()
    claude.decide("steer", reason="It is Friday", instruction="Open a pull request")
    call = claude.call("./deploy")
    assert call.decision == "deny"
    assert "It is Friday" in call.told
    assert "Open a pull request" in call.told
    claude.end_batch(call, call.told)
    claude.prompt("Continue from where you left off.")
    again = claude.call(args={"command": "./deploy", "description": "In other words"})
    assert ("Open a pull request" in again.told, claude.pending()) == (True, [])
    claude.prompt()
    claude.held()


@pytest.mark.parametrize(
    ("headers", "members", "decision"),
    [
        (HEADLESS, {}, "defer"),
        (HEADLESS, {"agent_id": "a1"}, "deny"),
        ({**HEADLESS, "Claude-Entrypoint": "cli"}, {}, "deny"),
        ({**HEADLESS, "Agentpause-Defer": ""}, {}, "deny"),
        ({"Agentpause-Defer": "1"}, {}, "deny"),
    ],
)
def test_only_the_main_model_of_a_headless_run_that_asks_for_it_is_deferred(claude, headers, members, decision):
    claude.headers = headers
    assert claude.call("./deploy", **members).decision == decision


def test_a_replay_of_a_running_call_neither_runs_nor_ends_the_first(claude):
    call = claude.call("make")
    replay = claude.call("make", id=call.id)
    assert replay.decision == "deny"
    claude.end_batch(replay, f"PreToolUse:Bash hook error: {replay.told}")
    assert claude.step(call)["state"] == "in_flight"


def test_a_developer_cannot_approve_their_own_call(claude, team):
    claude.agent = team.caller("agent", "bot", "--for", team.name("owner"))
    claude.held()
    assert "on your behalf" in claude.decide("approve", expect=403)["detail"]
    team.backup.decide(claude.pending()[0], "approve")
    assert claude.call("./deploy").decision is None


def test_waiting_calls_hold_no_thread_and_go_when_approved(live_claude):
    claude, count = live_claude, THREADS + 2
    claude.prompt()
    claude.options = {"wait": 80}
    with ThreadPoolExecutor(count) as pool:
        waiting = [pool.submit(claude.call, "./deploy") for _ in range(count)]
        eventually(lambda: len(claude.pending()) == count)
        for token in claude.pending():
            claude.team.owner.decide(token, "approve")
        assert [call.result().answer for call in waiting] == [{}] * count


def test_of_calls_that_race_for_one_approval_one_gets_it(live_claude):
    claude = live_claude
    together(*[claude.prompt] * 3)
    claude.held()
    claude.decide("approve")
    raced = together(*[lambda: claude.call("./deploy")] * 4)
    assert [call.decision for call in raced].count(None) == 1
    assert len(claude.runs) == 1
