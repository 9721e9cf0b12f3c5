"""The real Claude Code, Codex and Gemini CLI, set up by `agentpause-hook install`, against a real portal."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.integrations.claude_support import HOOK, Desk, add_deploy, deployed, pending, places, states, the_run
from tests.integrations.hosts_support import PROGRAMS, CodexDesk, GeminiDesk
from tests.support.portal import eventually, free_port

pytestmark = pytest.mark.one_database
DESKS = {kind.host: kind for kind in (Desk, CodexDesk, GeminiDesk)}


def only(*hosts):
    return pytest.mark.parametrize("desk", hosts, indirect=True)


@pytest.fixture(params=DESKS)
def desk(request, tmp_path, live_team, skip_unless_ci):
    if request.param != "claude" and not (PROGRAMS / request.param).exists():
        skip_unless_ci("`make test-integrations` installs Codex and Gemini CLI, given npm.")
    desk = DESKS[request.param](tmp_path)
    if request.param == "claude":
        desk.allow("Bash(./deploy *)", "Bash(touch *)")
    shell = desk.shell("")[0].replace("exec_command", "Bash")
    live_team.set_rules(
        {"name": "deploy", "tool": shell, "when": "args.command.contains('deploy')", "then": "ask"},
        {"name": "off limits", "tool": shell, "when": "args.command.contains('forbidden')", "then": "deny"},
    )
    add_deploy(desk)
    desk.install(live_team.portal.url, live_team.agent.token)
    yield desk
    desk.model.close()


def files(desk):
    return {path.name for path in desk.project.iterdir()} - {"deploy"}


def test_calls_are_allowed_denied_held_approved_steered_and_paused(desk, live_team):
    team = live_team

    def after(act, command):
        return lambda: (act(), [desk.shell(command)])[1]

    def decide(decision, **more):
        return lambda: team.owner.decide(pending(team)[0], decision, **more)

    desk.model.turns = [
        [desk.shell("touch built"), desk.shell("touch forbidden")],
        [desk.shell("./deploy eu")],
        after(decide("approve"), "./deploy eu"),
        [desk.shell("./deploy eu")],
        after(decide("steer", args={"command": "./deploy staging"}, instruction="Mind the gap"), "./deploy eu"),
        [desk.shell("./deploy us")],
        after(decide("deny", reason="Not on a Friday"), "./deploy us"),
        after(lambda: team.owner.control(the_run(team), "pause"), "touch paused"),
        after(lambda: team.owner.control(the_run(team), "resume"), "touch resumed"),
        after(lambda: team.owner.control(the_run(team), "abort"), "touch aborted"),
    ]
    desk.ask("Release it")

    assert (deployed(desk), files(desk)) == (["eu", "staging"], {"built", "ledger", "resumed"})
    assert sorted(states(team)) == ["denied"] * 2 + ["done"] * 4
    assert (the_run(team).read()["intent"], the_run(team).escalations(status="")) == ("Release it", [])
    for news in ("off limits", "must decide at", "A person changed", "Mind the gap", "Not on a Friday", "is paused"):
        assert news in desk.model.told


def test_a_held_call_runs_as_soon_as_it_is_approved(desk, live_team):
    desk.install(live_team.portal.url, live_team.agent.token, wait=50)
    desk.model.turns = [[desk.shell("./deploy eu")]]
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(desk.ask, "Release it")
        (token,) = eventually(lambda: pending(live_team))
        assert deployed(desk) == []
        live_team.owner.decide(token, "approve")
        asked.result()
    assert (deployed(desk), states(live_team)) == (["eu"], ["done"])


def test_a_session_that_starts_in_a_subdirectory_is_governed_as_part_of_its_repository(desk, live_team):
    desk.run("git", "init", "--quiet")
    desk.start_in = desk.project / "docs"
    (inner := desk.start_in / "inner").mkdir(parents=True)
    (desk.start_in / "agentpause_hook.py").write_text("print('{}')")  # a project's own module is not the hook
    calls = [desk.shell("touch forbidden"), *([desk.shell("touch built", "inner")] if desk.host != "claude" else [])]
    desk.model.turns = [[call] for call in calls]
    desk.ask("Build it")
    assert not (desk.start_in / "forbidden").exists()
    assert places(the_run(live_team)) == (desk.project, desk.home, [desk.start_in, inner][: len(calls)])


def test_nothing_runs_while_the_portal_is_down(desk, live_team):
    desk.install(f"http://127.0.0.1:{free_port()}", live_team.agent.token)
    desk.model.turns = [[desk.shell("touch built")]]
    desk.ask("Build it")
    assert files(desk) == set()
    assert "did not answer" in desk.model.told


def test_nothing_runs_once_the_command_is_gone(desk):
    program = f"import sys, agentpause_hook.cli as cli; sys.executable = '{desk.home}/gone'; cli.main()"
    desk.run(sys.executable, "-c", program, "install", desk.host)
    desk.model.turns = [[desk.shell("touch built")]]
    desk.ask("Build it")
    assert files(desk) == set()
    assert "run agentpause-hook install again" in desk.model.told


def test_the_shipped_policy_lets_work_go_and_sees_through_a_link(desk, live_team):
    live_team.configure(policy={"use": "coding"})
    (desk.home / ".ssh").mkdir()
    (desk.project / "notes").symlink_to(desk.home / ".ssh")
    desk.model.turns = [[desk.shell("touch built")], [desk.shell("touch notes/new")]]
    desk.ask("Build it")
    assert (files(desk), list((desk.home / ".ssh").iterdir())) == ({"built", "notes"}, [])
    assert states(live_team) in (["done", "waiting"], ["done", "denied"])


def test_an_observed_agent_is_told_nothing_and_stopped_only_by_a_pause(desk, live_team):
    def pause():
        told.append(desk.model.told)
        live_team.owner.control(the_run(live_team), "pause")
        return [desk.shell("touch paused")]

    live_team.configure(mode="observe")
    desk.model.turns, told = [[desk.shell("touch forbidden"), desk.shell("./deploy eu")], pause], []
    desk.ask("Release it")
    assert (files(desk), states(live_team)) == ({"forbidden", "ledger"}, ["done", "done"])
    assert "agentpause: " not in told[0]


@only("codex")
def test_codexs_patches_and_the_calls_in_its_scripts_are_steps_and_a_patch_that_misfits_is_no_alarm(desk, live_team):
    def patch(body):
        return f"*** Begin Patch\n{body}\n*** End Patch\n"

    by_shell = "apply_patch <<'END'\n" + patch("*** Add File: b.txt\n+b") + "END"
    scripts = [
        f"await tools.apply_patch({json.dumps(patch(body))})"
        for body in ("*** Add File: a.txt\n+a", "*** Update File: a.txt\n@@\n-x\n+y")
    ] + [f"await tools.exec_command({json.dumps({'cmd': command})})" for command in (by_shell, "touch forbidden")]
    desk.model.turns = [[("exec", script)] for script in scripts]
    desk.ask("Write it", "--model", "gpt-6.1-sol")
    assert files(desk) == {"a.txt", "b.txt"}
    assert states(live_team) == ["done", "failed", "done", "done", "denied"]
    assert the_run(live_team).escalations(status="") == []


@only("codex")
def test_a_steered_call_still_meets_codexs_own_approval(desk, live_team):
    call = ("exec_command", {"cmd": "./deploy eu", "sandbox_permissions": "require_escalated", "justification": "x"})

    def steer():
        live_team.owner.decide(pending(live_team)[0], "steer", args={"command": "./deploy staging"})
        return [call]

    desk.model.turns = [[call], steer]
    desk.ask("Release it", "--sandbox", "read-only")
    assert (deployed(desk), states(live_team)) == ([], ["unknown"])


@only("codex")
def test_status_says_when_codex_would_skip_the_hooks(desk):
    desk.run(HOOK, "install")
    assert "Codex: installed" in desk.run(HOOK, "status")
    settings = desk.home / ".codex" / "config.toml"
    settings.write_text(settings.read_text().replace('"sha256:', '"sha256:0'))
    checked = subprocess.run([HOOK, "status"], env=desk.env, capture_output=True, text=True)
    assert (checked.returncode, "trust them under /hooks" in checked.stderr) == (1, True)


@only("gemini")
def test_geminis_reports_find_their_calls_by_content_and_an_edit_that_misfits_is_no_alarm(desk, live_team):
    change = {"file_path": "missing.txt", "old_string": "x", "new_string": "y", "instruction": "Change it"}
    desk.model.turns = [
        [desk.shell("echo one"), desk.shell("echo two"), desk.shell("echo one")],
        [("write_file", {"file_path": "a.txt", "content": "a"})],
        [("replace", change)],
        [("read_file", {"file_path": "missing.txt"})],
    ]
    desk.ask("Write it")
    steps = list(the_run(live_team).steps().values())
    assert [step["state"] for step in steps] == ["done"] * 4 + ["failed"] * 2
    assert all(step["args"]["command"].replace("echo", "Output:") in step["result"] for step in steps[:3])
    assert the_run(live_team).escalations(status="") == []
