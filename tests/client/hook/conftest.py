import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.api import fresh
from tests.support.portal import ROOT

HOOK = Path(sys.executable).with_name("agentpause-hook")


class Laptop:
    """A home and a project with nothing of the real ones in them, and no browser."""

    def __init__(self, directory):
        self.home, self.project = directory / "home", directory / "project"
        self.home.mkdir()
        self.project.mkdir()
        self.env = {"HOME": str(self.home), "PATH": "/usr/bin:/bin", "BROWSER": "true"}
        self.env["PYTHONPATH"] = str(ROOT / "client")  # which is a copy under `make mutants`
        self.session = fresh()

    def start(self, *arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([HOOK, *arguments], env=self.env, cwd=self.project, text=True, **pipes)

    def run(self, *arguments, stdin=""):
        """All that it printed, and its exit status."""
        with self.start(*arguments) as process:
            return "".join(process.communicate(stdin)), process.returncode

    def fire(self, event, *options, **members):
        sent = {"hook_event_name": event, "session_id": self.session, "cwd": str(self.project), **members}
        return self.run("run", "claude", "--wait", "0", *options, stdin=json.dumps(sent))

    def call(self, command="ls", *options):
        return self.fire("PreToolUse", *options, tool_use_id=fresh(), tool_name="Bash", tool_input={"command": command})

    def use(self, url, token):
        self.env |= {"AGENTPAUSE_URL": url, "AGENTPAUSE_TOKEN": token}

    def remember(self, url, token):
        (file := self.home / ".config" / "agentpause" / "login.json").parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps({"url": url, "token": token}))
        return file


@pytest.fixture
def laptop(tmp_path):
    return Laptop(tmp_path)
