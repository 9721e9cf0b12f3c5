"""The real Claude Code, against a real portal. What it shares with the other hosts is in test_hosts.py."""

import json

import pytest

from tests.integrations.claude_support import CLI, Desk, add_deploy, deployed, pending, places, states, the_run
from tests.support.manual import fill, snippet
from tests.support.portal import eventually, free_port

pytestmark = pytest.mark.one_database
ESCAPE = "\x1b"


def bash(command, **more):
    return "Bash", {"command": command, **more}


def install(desk, team, wait=0):
    desk.install(team.portal.url, team.agent.token, wait)


def install_http(desk, url):
    """What the how-to says to do where the command cannot be installed."""
    settings = json.loads(fill(snippet("agents/claude-code.md", "allowedEnvVars"), {"http://127.0.0.1:8000": url}))
    (hook,) = settings["hooks"]["PreToolUse"][0]["hooks"]
    others = ("PostToolUse", "PostToolUseFailure", "PostToolBatch", "UserPromptSubmit", "Stop")
    settings["hooks"] |= {event: [{"hooks": [{k: v for k, v in hook.items() if k != "onFailure"}]}] for event in others}
    (desk.project / ".claude").mkdir()
    (desk.project / ".claude" / "settings.json").write_text(json.dumps(settings))


@pytest.fixture
def desk(tmp_path, live_team):
    desk = Desk(tmp_path)
    live_team.set_rules(
        {"name": "deploy", "tool": "Bash", "when": "args.command.contains('deploy')", "then": "ask"},
        {"name": "force push", "tool": "Bash", "when": "args.command.contains('--force')", "then": "deny"},
    )
    desk.allow("Bash(./deploy *)", "Bash(touch *)", "Edit")
    add_deploy(desk)
    yield desk
    desk.model.close()


def test_a_conversation_is_governed_and_claudes_own_permissions_still_apply(desk, live_team):
    team = live_team
    install(desk, team)
    large = desk.project / "large.txt"
    large.write_text("first\n" + "a line of text\n" * 700_000)

    def steer_then(command, call):
        def turn():
            team.owner.decide(pending(team)[0], "steer", args={"command": command}, instruction="Mind the gap")
            return [call]

        return turn

    desk.model.turns = [
        [bash("touch built"), bash("ls missing"), bash("git push --force"), bash("mkdir refused")],
        [bash("./deploy live", description="Ship it")],
        steer_then("./deploy staging", bash("./deploy live", description="Ship it now")),
        [bash("./deploy live")],
        steer_then("mkdir widened", bash("./deploy live")),
        [("Read", {"file_path": str(large), "limit": 1})],
        [("Edit", {"file_path": str(large), "old_string": "first", "new_string": "second"})],
        [("Agent", {"description": "Ship", "prompt": "Ship", "run_in_background": False})],
        [bash("./deploy by-subagent")],
    ]
    desk.claude("Release it")

    assert deployed(desk) == ["staging"]
    assert {path.name for path in desk.project.iterdir()} == {"built", "deploy", "large.txt", "ledger"}
    assert states(team) == ["done", "done", "denied", "ready", "done", "ready", "done", "done", "done", "waiting"]
    assert the_run(team).escalations() == []
    assert the_run(team).read()["intent"] == "Release it"
    for news in ("force push", "Held, not run", '"./deploy staging"} instead', "Mind the gap"):
        assert news in desk.model.told


def test_a_call_that_another_hook_blocks_is_no_alarm(desk, live_team):
    install(desk, live_team)
    blocking = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "echo No >&2; exit 2"}]}]}}
    desk.model.turns = [[bash("touch built")]]
    desk.claude("Build it", "--settings", json.dumps(blocking))
    assert not (desk.project / "built").exists()
    assert (states(live_team), the_run(live_team).escalations()) == (["ready"], [])


def test_a_headless_run_defers_and_is_resumed(desk, live_team):
    install(desk, live_team, wait=50)
    desk.env["PATH"] += f":{CLI.parent}"
    start, resume = snippet("agents/claude-code.md", "AGENTPAUSE_DEFER=1").splitlines()
    desk.model.turns = [[bash("./deploy eu"), bash("./deploy us")], [bash("./deploy us")]]
    result = json.loads(desk.run("sh", "-c", start))
    assert (result["stop_reason"], deployed(desk)) == ("tool_deferred", [])
    for token in pending(live_team):
        live_team.owner.decide(token, "approve")
    result = json.loads(desk.run("sh", "-c", fill(resume, {"SESSION_ID": result["session_id"]})))
    assert result["stop_reason"] == "end_turn"
    assert (deployed(desk), states(live_team)) == (["eu", "us"], ["done", "done"])


def test_an_abort_stops_claude(desk, live_team):
    install(desk, live_team)

    def abort():
        live_team.owner.control(the_run(live_team), "abort")
        return [bash("touch built")]

    desk.model.turns = [abort, [bash("touch built")]]
    desk.claude("Build it")
    assert len(desk.model.turns) == 1
    assert not (desk.project / "built").exists()


def test_an_interactive_session_waits_is_never_deferred_and_reports_what_the_developer_declines(desk, live_team):
    install(desk, live_team, wait=50)
    desk.env["AGENTPAUSE_DEFER"] = "1"
    desk.model.turns = [[bash("./deploy live")], [bash("mkdir declined")]]
    with desk.terminal() as on:
        on("shortcuts", "Release it", "\r")
        (token,) = eventually(lambda: pending(live_team))
        assert deployed(desk) == []
        live_team.owner.decide(token, "approve")
        on("proceed?", ESCAPE)
        on("Interrupted", "Never mind", "\r")
        on("Done")
    assert (deployed(desk), states(live_team)) == (["live"], ["done", "ready"])
    assert the_run(live_team).escalations(status="") == []


def test_the_project_stays_where_it_is_when_claude_changes_directory(desk, live_team):
    install(desk, live_team)
    (desk.project / "docs").mkdir()
    desk.model.turns = [[bash("cd docs")], [bash("touch built")]]
    desk.claude("Build it")
    assert places(the_run(live_team)) == (desk.project, desk.home, [desk.project, desk.project / "docs"])


def test_http_hooks_govern_too(desk, live_team):
    install_http(desk, live_team.portal.url)
    desk.env["AGENTPAUSE_TOKEN"] = live_team.agent.token
    desk.model.turns = [[bash("touch built"), bash("touch ./--force")]]
    desk.claude("Build it")
    assert {path.name for path in desk.project.iterdir()} == {".claude", "built", "deploy"}
    assert states(live_team) == ["done", "denied"]
    assert places(the_run(live_team)) == (desk.project, desk.home, [desk.project] * 2)


def test_http_hooks_block_a_call_while_the_portal_is_down(desk):
    install_http(desk, f"http://127.0.0.1:{free_port()}")
    desk.model.turns = [[bash("touch built")]]
    desk.claude("Build it")
    assert not (desk.project / "built").exists()
    assert "blocking because onFailure" in desk.model.told


def test_hooks_that_are_set_up_twice_say_so(desk, live_team):
    install(desk, live_team)
    install_http(desk, live_team.portal.url)
    desk.model.turns = [[bash("touch built")]]
    desk.claude("Build it")
    assert not (desk.project / "built").exists()
    assert "in two settings files" in desk.model.told
