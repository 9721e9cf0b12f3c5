"""Setting up. tests/browser/test_hook_login.py signs in."""

import json
import tomllib

import pytest

from tests.support.manual import fill, snippet
from tests.support.portal import free_port

pytestmark = pytest.mark.one_database
URL = "https://portal.example.com"
THEIRS = {"matcher": "Edit", "hooks": [{"type": "command", "command": "./format"}]}


@pytest.fixture
def settings(laptop):
    laptop.remember(URL, "token")
    (laptop.home / ".claude").mkdir()
    return laptop.home / ".claude" / "settings.json"


def test_it_merges_with_what_is_there_once_and_leaves_that_as_it_was(laptop, settings):
    before = {"model": "opus", "note": "café", "hooks": {"PreToolUse": [THEIRS]}}
    (kept := laptop.home / "dotfiles.json").write_text(json.dumps(before) + "\r\n", "utf-8-sig")
    kept.chmod(0o640)
    settings.symlink_to(kept)
    assert laptop.run("install") == (f"Claude Code: installed in {settings}\n", 0)
    laptop.run("install", "--wait", "600")
    theirs, ours = json.loads(kept.read_text())["hooks"]["PreToolUse"]
    assert (theirs, ours["hooks"][0]["timeout"] > 620, kept.stat().st_mode & 0o777) == (THEIRS, True, 0o640)
    assert laptop.run("uninstall")[1] == 0
    assert json.loads(kept.read_text()) == before


def test_it_replaces_hooks_that_were_set_up_by_hand(laptop, settings):
    settings.write_text(snippet("agents/claude-code.md", "allowedEnvVars"))
    laptop.run("install")
    ((hook,),) = (group["hooks"] for group in json.loads(settings.read_text())["hooks"]["PreToolUse"])
    assert f"run claude --url {URL} " in hook["command"]


@pytest.mark.parametrize("text", ["{} // mine", "[]", '{"hooks": {"Stop": 1}}'])
def test_settings_that_it_cannot_read_are_left_alone(laptop, settings, text):
    settings.write_text(text)
    said, status = laptop.run("install", "claude", "gemini")
    assert (status, settings.read_text()) == (1, text)
    assert "was left as it is" in said
    assert "Gemini CLI: installed" in said


def test_it_says_when_the_hooks_would_not_run(laptop, settings):
    settings.write_text('{"disableAllHooks": true}')
    said, status = laptop.run("install", "claude", "codex")
    assert (status, "turns the hooks off" in said, "trust them under /hooks" in said) == (1, True, True)


def test_managed_settings_name_the_portal_and_keep_hooks_on(laptop):
    assert "needs --url" in laptop.run("install", "--managed", "--root", ".")[0]
    (requirements := laptop.project / "etc" / "codex" / "requirements.toml").parent.mkdir(parents=True)
    requirements.write_text('allowed_approval_policies = ["on-request"]')
    _, _, *arguments = fill(snippet("agents/coding-agents.md", "--managed"), {"PORTAL_URL": URL}).split()
    for _ in range(2):
        assert laptop.run(*arguments, "--root", ".")[1] == 0
    written = list(laptop.project.rglob("*.json"))
    assert [(URL in file.read_text(), file.stat().st_mode & 0o777) for file in written] == [(True, 0o644)] * 3
    assert tomllib.loads(requirements.read_text()).keys() == {"allowed_approval_policies", "features"}
    assert laptop.run("uninstall", "--managed", "--root", ".")[1] == 0
    assert not any(URL in file.read_text() for file in written)


@pytest.mark.slow
def test_status_checks_the_token_and_the_hooks(laptop, settings, live_team):
    laptop.run("install")
    laptop.remember(live_team.portal.url, live_team.agent.token)
    assert "names another portal" in laptop.run("status")[0]
    laptop.run("install")
    said, status = laptop.run("status")
    assert (status, f"as {live_team.agent.name} " in said, "Claude Code: installed" in said) == (0, True, True)
    laptop.run("logout")
    assert "not signed in" in laptop.run("status")[0]


def test_login_refuses_a_wrong_address_at_once_and_keeps_the_old_token(laptop, live_team):
    before = (stored := laptop.remember(URL, "token")).read_text()
    for url in ("portal.example.com", f"{live_team.portal.url}/admin", f"http://127.0.0.1:{free_port()}"):
        said, status = laptop.run("login", url, "--agent", "claude-code")
        assert (status > 0, "Your code" in said, "Traceback" in said) == (True, False, False)
    assert stored.read_text() == before
