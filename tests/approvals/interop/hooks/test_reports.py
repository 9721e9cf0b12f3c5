import json

import pytest

REJECTED = "The user doesn't want to proceed with this tool use. The tool use was rejected."


@pytest.mark.parametrize(
    "response",
    ["x" * 5_000_000, {"stdout": "half \ud83d"}, json.loads("[" * 100 + "]" * 100), {"n": float("nan")}, "\x00"],
    ids=["large", "surrogate", "deep", "nan", "nul"],
)
def test_any_result_is_taken_and_little_of_it_kept(claude, response):
    call = claude.call("make")
    claude.finish(call, response)
    assert claude.step(call)["state"] == "done"
    assert len(json.dumps(claude.step(call)["result"])) < 5000


@pytest.mark.parametrize(
    ("tool", "members", "state"),
    [
        ("Bash", {"error": "Exit code 2\nNo such file"}, "done"),
        ("Bash", {"error": "Exit code 137", "is_interrupt": True}, "unknown"),
        ("Read", {"error": "No such file"}, "failed"),
        ("mcp__bank__pay", {"error": "Permission for this account was denied, after paying"}, "unknown"),
    ],
)
def test_a_failure_counts_as_no_effect_only_for_a_tool_that_reads(claude, tool, members, state):
    call = claude.call("make", tool=tool)
    claude.send("PostToolUseFailure", **call.sent, **members)
    claude.end_batch(call, members["error"])
    assert claude.step(call)["state"] == state


@pytest.mark.parametrize(
    ("shown", "state"),
    [
        ("Permission to use Bash with command make has been denied.", "ready"),
        ("PreToolUse:Bash hook error: Another hook says no", "ready"),
        (REJECTED, "ready"),
        (f"{REJECTED} This call was stopped while running. It may have run in part or in full.", "unknown"),
        ("mkdir in '/a' needs approval. The path is inside the working directories for this session ('/').", "ready"),
        ("make: Permission denied", "unknown"),
        ("Paid $180. The credit note needs approval. See queue", "unknown"),
        ("Permission to use the card was denied, so the account paid", "unknown"),
        ("Permission for this refund was granted, and the next denied", "unknown"),
        ("This command paid $180, and the next requires approval", "unknown"),
        ("built\nThe command needs approval. ", "unknown"),
        ([{"type": "text", "text": "built"}], "unknown"),
    ],
)
def test_an_unreported_call_is_not_run_only_if_claude_says_that_it_refused_it(claude, shown, state):
    call = claude.call("make")
    claude.end_batch(call, shown)
    assert claude.step(call)["state"] == state
    assert len(claude.run.escalations()) == (state == "unknown")


def test_a_result_that_reads_like_a_refusal_does_not_undo_its_report(claude):
    call = claude.call("make")
    claude.call("make test")
    claude.finish(call, REJECTED)
    claude.end_batch(call, REJECTED)
    assert (claude.step(call)["state"], claude.run.escalations()) == ("done", [])


def test_an_approval_outlasts_a_refusal_on_the_developers_machine(claude):
    first = claude.held()
    claude.decide("approve")
    claude.end_batch(claude.call("./deploy"), "This command requires approval")
    claude.finish(claude.call("./deploy"))
    assert claude.step(first)["state"] == "done"


def test_the_end_of_a_turn_puts_unreported_calls_in_doubt_until_they_are_known_to_be_declined(claude):
    declined, done, background = claude.call("make"), claude.call("ls"), claude.call("make", agent_id="a1")
    claude.finish(done)
    claude.send("Stop")
    assert [claude.step(call)["state"] for call in (declined, background)] == ["unknown", "in_flight"]
    claude.agent.post("/claude/declined", session_id=claude.session, tool_use_ids=[declined.id, done.id, "unheard-of"])
    assert [claude.step(call)["state"] for call in (declined, done)] == ["ready", "done"]
    assert claude.run.escalations() == []


def test_a_long_command_keeps_its_lease_for_the_agents_limit(claude, clock):
    call = claude.call("make")
    clock(3500)
    assert (claude.step(call)["state"], claude.run.read()["liveness"]) == ("in_flight", "ok")


def test_input_that_was_changed_after_the_grant_is_on_record(claude):
    call = claude.call("make")
    call.sent["tool_input"] = {"command": "make clean"}
    claude.finish(call)
    assert claude.step(call)["result"] == {"ran_with": {"command": "make clean"}, "result": "ok"}


def test_the_owner_is_told_of_a_held_call_that_ran_anyway(claude):
    claude.send("PostToolUse", **claude.call("./deploy").sent, tool_response="deployed")
    assert [escalation["kind"] for escalation in claude.run.escalations()] == ["contradiction"]
