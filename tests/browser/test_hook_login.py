"""A developer follows the manual: signs in from the terminal, types its code into the portal, and installs."""

import os
import re
import signal
import subprocess
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.browser.visits import enter
from tests.support.manual import Terminal, snippet
from tests.support.portal import Portal
from tests.support.team import PASSWORD

pytestmark = [pytest.mark.slow, pytest.mark.one_database]


def test_a_developer_gets_a_token_of_their_own_and_installs_the_hooks(browser, tmp_path):
    (home := tmp_path / "home" / ".claude").mkdir(parents=True)
    with closing(Portal(tmp_path).start()) as portal:
        terminal = Terminal(portal, home.parent, BROWSER="true")
        terminal.run(snippet("agents/coding-agents.md", "agentpause apply"))
        command = terminal.command(snippet("agents/coding-agents.md", "agentpause-hook login"))
        with subprocess.Popen(command, env=terminal.env, stdout=subprocess.PIPE, text=True, process_group=0) as typed:
            try:
                code, link = re.search(r"\w{4}-\w{4}", typed.stdout.readline())[0], typed.stdout.readline()
                page = browser.new_page()
                page.goto(link.strip())
                enter(page, "developer", PASSWORD)
                page.locator("[name=code]").fill(code)
                page.get_by_role("button", name="Sign the terminal in").click()
                expect(page.get_by_text("Your terminal is signed in")).to_be_visible()
                said = typed.communicate(timeout=60)[0]
            finally:
                if typed.poll() is None:
                    os.killpg(typed.pid, signal.SIGTERM)
    assert said.count("as claude-code acting for developer") == 2
    assert said.count(f"Claude Code: installed in {home}/settings.json") == 2
    assert (home.parent / ".config" / "agentpause" / "login.json").stat().st_mode & 0o777 == 0o600
