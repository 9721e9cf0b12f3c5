"""The real Claude Code, with the settings in examples/claude-code, against a real portal."""

import json
import shutil
import threading

import pytest
import yaml

from tests.integrations.claude_support import CLI, Desk, Server
from tests.support.api import Run
from tests.support.manual import fill, snippet
from tests.support.portal import ROOT, eventually, free_port

pytestmark = pytest.mark.one_database
EXAMPLE = ROOT / "examples" / "claude-code"
ESCAPE = "\x1b"


def bash(command, **more):
    return "Bash", {"command": command, **more}


def install(desk, url, query="", timeout=70):
    """What the how-to says to do. Claude's own permissions allow `./deploy` and `touch`."""
    text = (EXAMPLE / "settings.json").read_text().replace("http://127.0.0.1:8000", url)
    settings = json.loads(text.replace("/claude/hooks", f"/claude/hooks{query}"))
    settings["hooks"]["PreToolUse"][0]["hooks"][0]["timeout"] = timeout
    (desk.project / ".claude").mkdir(exist_ok=True)
    (desk.project / ".claude" / "settings.json").write_text(json.dumps(settings))
    shutil.copy(EXAMPLE / "declined.sh", desk.project / ".claude")


@pytest.fixture
def desk(tmp_path, live_team):
    desk = Desk(tmp_path)
    live_team.configure(policy=yaml.safe_load((EXAMPLE / "portal.yaml").read_text())["agents"][0]["policy"])
    desk.env["AGENTPAUSE_TOKEN"] = live_team.agent.token
    (desk.home / ".claude").mkdir()
    allowed = ["Bash(./deploy *)", "Bash(touch *)", "Edit"]
    (desk.home / ".claude" / "settings.json").write_text(json.dumps({"permissions": {"allow": allowed}}))
    (desk.project / "deploy").write_text('#!/bin/sh\necho "$1" >> ledger\n')
    (desk.project / "deploy").chmod(0o755)
    yield desk
    desk.model.close()


def deployed(desk):
    ledger = desk.project / "ledger"
    return ledger.read_text().split() if ledger.exists() else []


def the_run(team):
    (run,) = team.agent.get("/runs")["results"]
    return Run(team.agent, run["id"])


def states(team):
    return [step["state"] for step in the_run(team).steps().values()]


def pending(team):
    return [approval["token"] for approval in reversed(team.agent.get("/approvals", status="pending")["results"])]


def test_a_conversation_is_governed_and_claudes_own_permissions_still_apply(desk, live_team):
    team = live_team
    install(desk, team.portal.url, "?wait=0")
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
    assert {path.name for path in desk.project.iterdir()} == {".claude", "built", "deploy", "large.txt", "ledger"}
    assert states(team) == ["done", "done", "denied", "ready", "done", "ready", "done", "done", "done", "waiting"]
    assert the_run(team).escalations() == []
    assert the_run(team).read()["intent"] == "Release it"
    for news in ("force push", "Held, not run", '"./deploy staging"} instead', "Mind the gap"):
        assert news in desk.model.told


def test_a_call_that_another_hook_blocks_is_no_alarm(desk, live_team):
    install(desk, live_team.portal.url)
    blocking = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "echo No >&2; exit 2"}]}]}}
    desk.model.turns = [[bash("touch built")]]
    desk.claude("Build it", "--settings", json.dumps(blocking))
    assert not (desk.project / "built").exists()
    assert (states(live_team), the_run(live_team).escalations()) == (["ready"], [])


def test_a_headless_run_defers_and_is_resumed(desk, live_team):
    install(desk, live_team.portal.url)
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
    install(desk, live_team.portal.url)

    def abort():
        live_team.owner.control(the_run(live_team), "abort")
        return [bash("touch built")]

    desk.model.turns = [abort, [bash("touch built")]]
    desk.claude("Build it")
    assert len(desk.model.turns) == 1
    assert not (desk.project / "built").exists()


@pytest.mark.needs("curl")
def test_an_interactive_session_waits_is_never_deferred_and_reports_what_the_developer_declines(desk, live_team):
    install(desk, live_team.portal.url)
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


@pytest.mark.parametrize("fault", ["down", "timeout", "401", "no token", "500", "a proxy's page"])
def test_nothing_runs_without_the_portals_answer(desk, live_team, fault):
    over = threading.Event()

    def answer(path, event):
        if fault == "timeout" and event["hook_event_name"] == "PreToolUse":
            over.wait()
        return (200, "text/html", "<p>Sign in</p>") if fault == "a proxy's page" else (500, "application/json", "{}")

    broken = Server(answer)
    urls = {"down": f"http://127.0.0.1:{free_port()}", "401": live_team.portal.url, "no token": live_team.portal.url}
    install(desk, urls.get(fault, broken.url), timeout=1 if fault == "timeout" else 70)
    desk.env["AGENTPAUSE_TOKEN"] = "nonsense"
    if fault == "no token":
        del desk.env["AGENTPAUSE_TOKEN"]
    desk.model.turns = [[bash("touch built")]]
    try:
        desk.claude("Build it")
    finally:
        over.set()
        broken.close()
    assert not (desk.project / "built").exists()
    assert "blocking because onFailure" in desk.model.told
