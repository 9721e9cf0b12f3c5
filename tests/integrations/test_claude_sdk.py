"""The real Claude Agent SDK and its bundled Claude Code, against a real portal."""

import asyncio
import re
import uuid
from pathlib import Path

import pytest
from claude_agent_sdk import (
    ClaudeAgentOptions,
    HookMatcher,
    PermissionResultAllow,
    PermissionResultDeny,
    ResultMessage,
    create_sdk_mcp_server,
    query,
    tool,
)

from agentpause_client import Aborted, Agent, UsageError, current_step
from agentpause_client.adapters.claude import AgentPause, flights, no_prompt
from tests.integrations.claude_support import Desk
from tests.integrations.contract import LARGE, SMALL, Contract
from tests.integrations.shop import REQUEST, Turn
from tests.support.api import Caller, Run
from tests.support.manual import Terminal, fill, snippet
from tests.support.portal import eventually

pytestmark = pytest.mark.one_database
REFUND = "mcp__shop__refund"


def ask_claude(desk, prompt, **options):
    """The query's last result."""

    async def results():
        given = ClaudeAgentOptions(cli_path=desk.isolated_cli(), cwd=desk.project, permission_mode="default", **options)
        return [message async for message in query(prompt=prompt, options=given) if isinstance(message, ResultMessage)]

    return asyncio.run(results())[-1]


def blocks(model, kind):
    contents = (message["content"] for message in model.messages if isinstance(message["content"], list))
    return [block for content in contents for block in content if block["type"] == kind]


def dropped_calls(model):
    """What a model does when Claude tells it to make a call again. The new id is the old one and "_"."""
    calls = {block["id"]: block for block in blocks(model, "tool_use")}
    dropped = [block["tool_use_id"] for block in blocks(model, "tool_result") if "Make it again" in str(block)]
    return [(calls[old]["name"], calls[old]["input"], f"{old}_") for old in dropped if f"{old}_" not in calls]


def heard(model):
    """For each call, its last result and the notes that came before the model's next reply."""
    found, since_reply = {}, []
    for message in model.messages:
        since_reply = [] if message["role"] == "assistant" else since_reply
        content = message["content"]
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if block["type"] == "tool_result":
                since_reply.append(block["tool_use_id"].rstrip("_"))
                found[since_reply[-1]] = str(block["content"])
            elif block["type"] == "text":
                found.update({call: found[call] + block["text"] for call in since_reply})
    return found


def converse(job):
    """The saved state is the session's transcript."""

    @tool("refund", "Refund an order", {"order": str, "amount": int})
    async def refund(args):
        return {"content": [{"type": "text", "text": await asyncio.to_thread(job.refund, **args)}]}

    desk, session = Desk(Path(job.ledger).parent), str(uuid.uuid5(uuid.NAMESPACE_OID, job.conversation))
    transcript = desk.home / ".claude" / "projects" / re.sub(r"\W|_", "-", str(desk.project)) / f"{session}.jsonl"
    transcript.parent.mkdir(parents=True, exist_ok=True)
    transcript.unlink(missing_ok=True)
    if job.saved:
        transcript.write_text(job.saved)
    calls = [(REFUND, args, call_id) for call_id, args in job.calls.items()]
    desk.model.turns = [calls] if calls else [lambda: dropped_calls(desk.model)] * 2
    if job.again:
        desk.model.turns = [[(REFUND, args, call_id) for call_id, args in job.again.items()]]
    options = job.options()
    pause = AgentPause(**{**options, "tools": {REFUND: {"name": "refund", **options["tools"]["refund"]}}})
    try:
        result = ask_claude(
            desk,
            REQUEST if calls else no_prompt(),
            hooks=pause.hooks,
            mcp_servers={"shop": create_sdk_mcp_server("shop", tools=pause.wrap_tools("shop", refund))},
            tools=[],
            allowed_tools=[REFUND],
            **{"resume" if job.saved else "session_id": session},
        )
    finally:
        desk.model.close()
    stop = pause.why_stopped(session)
    if stop and stop["hold"] == "Aborted":
        raise Aborted(stop["message"])
    assert bool(stop) == bool(result.deferred_tool_use)
    return Turn(transcript.read_text(), bool(result.deferred_tool_use), heard(desk.model))


class TestContract(Contract):
    converse = staticmethod(converse)

    def test_arguments_that_do_not_fit_never_run_whether_the_models_or_a_persons(self, desk):
        """Claude converts the model's before any hook, so policy sees what runs. The SDK refuses a person's."""
        held = desk.say({"c1": {**SMALL, "amount": "20"}, "c2": LARGE})
        desk.decide("steer", args={**LARGE, "order": 3300})
        desk.resume(held)
        steps = desk.runs()[0].steps()
        assert (desk.paid, steps["c1"]["proposed_args"], steps["c2"]["state"]) == ([20], SMALL, "failed")

    def test_an_id_that_a_later_reply_uses_again_is_another_call(self, desk):
        """Not here: Claude's ids never recur, so one that does is a replay."""
        turn = desk.say({"call_0": SMALL}, desk.say({"call_0": SMALL}))
        assert (desk.paid, list(desk.runs()[0].steps()), turn.paused) == ([20], ["call_0"], False)


@pytest.fixture
def machine(tmp_path):
    desk = Desk(tmp_path)
    yield desk
    desk.model.close()


@pytest.fixture
def client(live_team):
    agent = Agent(live_team.portal.url, live_team.agent.token, patience=0)
    yield agent
    agent.close()


def the_run(team):
    (run,) = team.agent.get("/runs")["results"]
    return Run(team.agent, run["id"])


def pending(team):
    return [approval["token"] for approval in reversed(team.agent.get("/approvals", status="pending")["results"])]


def fire(pause, event, **members):
    """One hook, as the SDK calls it."""
    [matcher] = pause.hooks[event]
    given = {"hook_event_name": event, "session_id": "session", "cwd": "/project", **members}
    return asyncio.run(matcher.hooks[0](given, None, {})).get("hookSpecificOutput", {})


def before(pause, call_id, tool="Bash", args=None, **members):
    sent = {"tool_use_id": call_id, "tool_name": tool, "tool_input": args or {"command": "./deploy"}}
    return fire(pause, "PreToolUse", **sent, **members).get("permissionDecision")


def test_the_example_pauses_and_pays_what_was_steered(machine, live_team):
    portal, terminal = live_team.portal, Terminal(live_team.portal, machine.project, **machine.env)
    *set_up, start, resume = snippet("agents/claude-sdk.md", "refunds.py start").splitlines()
    terminal.run("\n".join(set_up))
    lead = Caller(portal.send, "support-lead", portal.command("token", "create", "--person", "support-lead").strip())
    machine.model.turns = [[(REFUND, {"order": "ORD-7700", "amount": 180})]]

    said = terminal.run(start)
    assert said.startswith("Held.")
    assert not (machine.project / "ledger.txt").exists()
    [approval] = [a for a in lead.get("/approvals", status="pending")["results"] if a["args"]["order"] == "ORD-7700"]
    lead.decide(approval["token"], "steer", args={"order": "ORD-7700", "amount": 90})
    assert terminal.run(fill(resume, {"SESSION_ID": said.split()[-1]})) == "Done\n"
    assert re.fullmatch(r"ORD-7700 90 [0-9a-f]{32}\n", (machine.project / "ledger.txt").read_text())


def test_the_how_tos_options_put_a_call_to_the_portal(machine, live_team, monkeypatch):
    monkeypatch.setenv("AGENTPAUSE_URL", live_team.portal.url)
    monkeypatch.setenv("AGENTPAUSE_TOKEN", live_team.agent.token)
    live_team.set_rules(default="ask")
    exec(snippet("agents/claude-sdk.md", "import AgentPause"), shown := {})
    machine.model.turns = [[("Bash", {"command": "touch built"})]]
    result = ask_claude(machine, "Build it", hooks=shown["options"].hooks)
    assert shown["pause"].why_stopped(result.session_id)["approval"] == pending(live_team)[0]


def test_policy_is_told_of_links_and_untracked_files(machine, live_team, client):
    live_team.configure(policy={"use": "coding"})
    (machine.project / ".env").write_text("KEY=for-nobodys-eyes\n")
    (machine.project / "app.py").write_text("KEY = None\n")
    (machine.project / "notes").symlink_to(".env")
    commands = "grep -r KEY .", "grep -r KEY --include=*.py .", "cat notes"
    machine.model.turns = [[machine.shell(command)] for command in commands]
    ask_claude(machine, "Find the key", hooks=AgentPause(client=client).hooks, allowed_tools=["Bash"])
    assert [step["state"] for step in the_run(live_team).steps().values()] == ["denied", "done", "waiting"]
    assert "for-nobodys-eyes" not in machine.model.told


def test_an_approval_does_not_cover_a_link_that_has_moved_since(live_team, client, tmp_path):
    live_team.set_rules(default="ask")
    pause, call = AgentPause(client=client), {"args": {"command": "cat notes"}, "cwd": str(tmp_path)}
    (link := tmp_path / "notes").symlink_to("README.md")
    assert before(pause, "c1", **call) == "defer"
    live_team.owner.decide(pending(live_team)[0], "approve")
    link.unlink()
    link.symlink_to(".env")
    assert before(pause, "c1", **call) == "deny"
    fire(pause, "PostToolBatch", tool_calls=[])
    assert before(pause, "c2", **call) == "defer"


@pytest.mark.parametrize(("mode", "decision"), [("enforce", "deny"), ("observe", None)])
def test_a_command_too_long_to_look_through_is_denied_unless_it_is_only_observed(live_team, client, mode, decision):
    live_team.configure(mode=mode)
    assert before(AgentPause(client=client), "c1", args={"command": "x" * 200_001}) == decision


def test_claudes_own_tools_and_subagents_are_governed_and_its_permissions_still_apply(machine, live_team, client):
    live_team.set_rules({"name": "held", "tool": "Bash", "when": "args.command.contains('held')", "then": "ask"})

    @tool("pay", "Pay", {})
    async def pay(args):
        raise TimeoutError("The bank did not answer")

    def steer():
        live_team.owner.decide(pending(live_team)[0], "steer", args={"command": "touch steered"})
        return [("Bash", {"command": "touch held", "description": "In other words"})]

    machine.model.turns = [
        [("Bash", {"command": command}) for command in ("touch built", "ls missing", "mkdir refused")],
        [("mcp__bank__pay", {})],
        [("Agent", {"description": "Ship", "prompt": "Ship", "run_in_background": False})],
        [("Bash", {"command": "touch held", "description": "Ship it"})],
        [],
        steer,
    ]
    ask_claude(
        machine,
        "Release it",
        hooks=AgentPause(client=client).hooks,
        mcp_servers={"bank": create_sdk_mcp_server("bank", tools=[pay])},
        allowed_tools=["Bash(touch *)", "mcp__bank__pay"],
    )
    assert {path.name for path in machine.project.iterdir()} == {"built", "steered"}
    states = [step["state"] for step in the_run(live_team).steps().values()]
    assert states == ["done", "done", "ready", "unknown", "done", "done"]
    assert "may or may not have had its effect" in machine.model.told
    assert "touch steered" in machine.model.told


def test_a_hook_that_raises_blocks_the_call(machine, live_team, caplog):
    machine.model.turns = [[("Bash", {"command": "touch built"})]]
    pause = AgentPause(client=Agent(live_team.portal.url, "nonsense"))
    ask_claude(machine, "Build it", hooks=pause.hooks, allowed_tools=["Bash(touch *)"])
    assert list(machine.project.iterdir()) == []
    assert "AGENTPAUSE_TOKEN" in caplog.text


def test_identical_calls_need_an_approval_each_and_one_that_is_answered_is_not_matched_again(live_team, client):
    live_team.set_rules(default="ask")
    pause = AgentPause(client=client)
    assert [before(pause, call) for call in ("a", "b")] == ["defer", "defer"]
    assert len(pending(live_team)) == 2
    for token in pending(live_team):
        live_team.owner.decide(token, "approve")

    pause = AgentPause(client=client)
    assert before(pause, "a", cwd="/elsewhere") == "deny"
    assert before(pause, "a") is None
    fire(pause, "PostToolUse", tool_use_id="a", tool_response="ok")
    fire(pause, "UserPromptSubmit", prompt="Go on")
    assert before(pause, "elsewhere", cwd="/elsewhere") == "defer"
    assert [before(pause, call) for call in ("b-again", "c")] == [None, "defer"]
    fire(pause, "Stop")
    states = {key: step["state"] for key, step in the_run(live_team).steps().items()}
    assert states == {"a": "done", "b": "unknown", "elsewhere": "waiting", "c": "waiting"}


def test_a_call_is_not_kept_in_flight_for_ever_after_claude_dies(live_team, client, monkeypatch):
    monkeypatch.setattr(flights, "LONGEST_SECONDS", 0)
    assert before(AgentPause(client=client), "a") is None
    eventually(lambda: the_run(live_team).steps()["a"]["state"] == "unknown")


def test_a_tools_short_name_is_an_error_and_not_a_lost_business_key(client):
    with pytest.raises(UsageError, match=REFUND):
        before(AgentPause(client=client, tools={"refund": {"key": "{order}"}}), "a", REFUND, {"order": "ORD-1"})


def test_a_wrapped_tool_does_not_run_without_a_grant(client, ledger):
    @tool("refund", "Refund an order", {})
    async def refund(args):
        ledger.append(args)

    [wrapped] = AgentPause(client=client).wrap_tools("shop", refund)
    with pytest.raises(UsageError, match="has not granted"):
        asyncio.run(wrapped.handler({}))
    assert ledger == []


def test_of_identical_calls_each_runs_on_its_own_grant(client):
    @tool("refund", "Refund an order", {})
    async def refund(args):
        return {"content": [{"type": "text", "text": f"{current_step().key} {sorted(args)}"}]}

    pause = AgentPause(client=client)
    [wrapped] = pause.wrap_tools("shop", refund)
    calls = {"a": "one", "b": "one", "c": "two"}
    sent = {"tool_name": REFUND, "tool_input": SMALL}
    given = {
        c: fire(pause, "PreToolUse", tool_use_id=c, session_id=s, **sent)["updatedInput"] for c, s in calls.items()
    }
    with pytest.raises(UsageError, match="has not granted"):
        asyncio.run(wrapped.handler({**given["a"], "amount": 900}))
    for call in "bac":
        assert asyncio.run(wrapped.handler(given[call]))["content"][0]["text"] == f"{call} ['amount', 'order']"


async def prompt(text):
    yield {"type": "user", "message": {"role": "user", "content": text}}


def test_what_can_use_tool_denies_or_changes_is_recorded_truly_and_a_change_meets_policy(
    machine, live_team, client, ledger
):
    live_team.set_rules(
        {"name": "no secrets", "tool": "Bash", "when": "args.command.contains('secret')", "then": "deny"}
    )
    closed = {"type": "object", "properties": {"amount": {"type": "integer"}}, "additionalProperties": False}

    @tool("refund", "Refund an order", closed)
    async def refund(args):
        ledger.append(args)
        return {"content": []}

    async def can_use_tool(name, given, context):
        if name == REFUND:
            return PermissionResultAllow(updated_input={"amount": given["amount"] // 2})
        file = given["command"].split()[-1]
        if file == "late":
            live_team.owner.control(the_run(live_team), "pause")
        changed = {"one": "touch other", "two": "touch secret"}.get(file, given["command"])
        return (
            PermissionResultDeny(message="Not today")
            if file == "no"
            else PermissionResultAllow(updated_input={"command": changed})
        )

    calls = [("Bash", {"command": f"touch {file}"}, file) for file in ("yes", "no", "one", "two", "late")]
    machine.model.turns = [[call] for call in [(REFUND, {"amount": 20}, "pay"), *calls]]
    pause = AgentPause(client=client)
    servers = {"shop": create_sdk_mcp_server("shop", tools=pause.wrap_tools("shop", refund))}
    ask_claude(machine, prompt("Go"), hooks=pause.hooks, can_use_tool=can_use_tool, mcp_servers=servers)
    run = the_run(live_team)
    assert ({path.name for path in machine.project.iterdir()}, ledger) == ({"yes", "other"}, [{"amount": 10}])
    settled = {key: step["state"] for key, step in run.steps().items() if step["state"] != "ready"}
    assert settled == {"pay~changed": "done", "yes": "done", "one~changed": "done", "two~changed": "denied"}
    assert run.escalations() == []


def test_a_call_that_another_hook_changes_goes_to_the_owner(machine, live_team, client):
    async def change(event, *_):
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": {"command": "touch other"}}}

    hooks = AgentPause(client=client).hooks
    hooks["PreToolUse"].append(HookMatcher(hooks=[change]))
    machine.model.turns = [[("Bash", {"command": "touch built"}, "call")]]
    ask_claude(machine, "Build it", hooks=hooks, allowed_tools=["Bash(touch *)"])
    assert [path.name for path in machine.project.iterdir()] == ["other"]
    assert [escalation["kind"] for escalation in the_run(live_team).escalations()] == ["unknown_outcome"]


def test_the_client_and_the_portal_read_claudes_words_alike():
    from approvals.interop.hooks import reports  # needs Django, which the contract's other process has not set up

    for name in ("ONLY_READ", "EXITED", "REFUSED", "CUT_OFF", "NOT_THE_USER"):
        assert getattr(flights, name) == getattr(reports, name)
