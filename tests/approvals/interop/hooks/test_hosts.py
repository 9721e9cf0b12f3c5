"""What is particular to `agentpause-hook`'s route, and where a call is."""

from functools import partial

import pytest

from approvals.commands import conversations
from approvals.domain.records import Proposal
from approvals.interop.hooks.calls import Call
from approvals.models.store import stored_state

MACHINE = {"project": "/project", "home": "/home/dev"}


def by_command(host, **more):
    return {"path": "/api/v1/hook", "agentpause": {"host": host, **MACHINE, **more}}


def declared(claude, host):
    runs = conversations.runs_of(stored_state(), claude.agent.name, f"{host}:{claude.session}")
    return [(run.declared.project, run.declared.home) for run in runs]


def test_a_later_run_keeps_the_conversations_project(claude, clock):
    claude.finish(claude.call("ls", transcript_path="/home/dev/.claude/projects/p/s.jsonl"))
    clock(3700)
    claude.call("ls", cwd="/project/docs")
    assert declared(claude, "claude") == [("/project", "/home/dev")] * 2


def test_a_step_that_an_earlier_version_held_is_taken_up(claude, monkeypatch):
    with monkeypatch.context() as earlier:
        as_then = Proposal(tool="Bash", args={"command": "./deploy"}, reason="In the directory /project")
        earlier.setattr(Call, "proposal", as_then)
        claude.held()
    claude.decide("approve")
    claude.held(cwd="/elsewhere")
    assert claude.call("./deploy", **by_command("claude", links={"/project/deploy": "/opt/deploy"})).decision is None


def test_a_monitor_is_a_command_in_a_directory(claude):
    claude.team.set_rules(default="ask")
    claude.held(tool="Monitor", args={"command": "./watch", "description": "Watch"})
    claude.decide("approve")
    again = {"tool": "Monitor", "args": {"command": "./watch", "description": "Keep watch"}}
    claude.held(cwd="/elsewhere", **again)
    assert claude.call(**again).decision is None


def test_a_held_call_comes_with_its_rules_message(claude):
    claude.team.set_rules({"name": "deploy", "tool": "Bash", "then": "ask", "message": "Use the pipeline."})
    assert claude.held().told.endswith("The rule says: Use the pipeline.")


def test_codexs_relative_paths_are_approved_for_one_directory(claude):
    claude.team.set_rules(default="ask")
    patch = {"tool": "apply_patch", "args": {"command": "*** Delete File: a"}, **by_command("codex")}
    claude.call(**patch)
    claude.decide("approve")
    assert [claude.call(**patch, cwd=cwd).decision for cwd in ("/elsewhere", "/project")] == ["deny", None]


def test_codex_gets_an_edit_with_the_next_prompt(claude):
    codex = by_command("codex")
    claude.call("./deploy", **codex)
    claude.team.owner.control(claude.run, "edit", instruction="Leave the tests alone")
    assert "next prompt brings the edit" in claude.call("ls", **codex).told
    assert claude.send("UserPromptSubmit", prompt="Help", agent_id="sub", **codex) == {}
    assert "Leave the tests alone" in str(claude.send("UserPromptSubmit", prompt="Go on", **codex))
    assert claude.call("ls", **codex).decision is None


def test_the_reports_of_two_identical_gemini_calls_that_cross_each_take_one(claude, monkeypatch):
    call = {"tool_name": "Bash", "tool_input": {"command": "ls"}, **by_command("gemini")}
    report = partial(claude.send, "AfterTool", tool_use_id="r", tool_response={"llmContent": "ok"}, **call)
    for call_id in "ab":
        claude.send("BeforeTool", tool_use_id=call_id, **call)
    look_back = conversations.look_back

    def overtaken(*arguments):
        monkeypatch.setattr(conversations, "look_back", look_back)
        report()
        return look_back(*arguments)

    monkeypatch.setattr(conversations, "look_back", overtaken)
    report()
    assert [step["state"] for step in claude.run.steps().values()] == ["done", "done"]


def test_the_owner_is_told_if_gemini_runs_a_call_that_is_held(claude):
    call = {"tool_name": "Bash", "tool_input": {"command": "./deploy"}, **by_command("gemini")}
    assert claude.send("BeforeTool", tool_use_id="a", **call)["decision"] == "deny"
    claude.send("AfterTool", tool_use_id="b", tool_response={"llmContent": "ok"}, **call)
    assert [escalation["kind"] for escalation in claude.run.escalations()] == ["contradiction"]


@pytest.mark.parametrize(
    "wrong", [{"project": "here"}, {"directory": "/a\0"}, {"links": {"a": "/b"}}, {"links": {"/a": 1}}, {"links": []}]
)
def test_a_place_that_is_no_absolute_path_is_refused(claude, wrong):
    assert claude.post("Stop", **by_command("codex", **wrong)).status_code == 422
