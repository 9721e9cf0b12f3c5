"""`agentpause demo` as a newcomer starts it."""

import json
import os
import re
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx2

from tests.support.api import Caller, Run
from tests.support.portal import eventually, free_port


def plain_environment(**more):
    """Without what the test settings put there."""
    dropped = ("AGENTPAUSE_", "DJANGO_", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "VIRTUAL_ENV")
    return {**{name: value for name, value in os.environ.items() if not name.startswith(dropped)}, **more}


def _heed_signals():
    """As in a terminal. A background job inherits ignored ones."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@contextmanager
def launched(program, command, directory, port, until, **env):
    """Yields the process once it has printed `until`, and a function that returns what has been printed."""
    log = directory / f"{command}.log"
    with log.open("w") as file:
        process = subprocess.Popen(
            [program, command, "--port", str(port)],
            cwd=directory,
            env=plain_environment(**env),
            stdout=file,
            stderr=file,
            preexec_fn=_heed_signals,
        )
    try:
        eventually(lambda: until in log.read_text() or process.poll() is not None, 180)
        assert process.poll() is None, log.read_text()
        yield process, log.read_text
    finally:
        process.terminate()
        process.wait(60)
    assert "Traceback" not in log.read_text(), log.read_text()


@contextmanager
def running(program, command, directory, **env):
    """Yields the address, and a function that returns what has been printed."""
    port = free_port()
    with launched(program, command, directory, port, "is ready at", **env) as (process, printed):
        yield f"http://127.0.0.1:{port}", printed
    assert process.returncode == 0, printed()


class Demo:
    def __init__(self, program, url, printed):
        self.url = url
        self.printed = printed
        self.home = Path(re.search(r"Home: (\S+)", printed())[1])
        self.password = re.search(r"Password +(\S+)", printed())[1]
        self._program = program
        self.owner = self.person("support-lead")

    def command(self, *arguments):
        env = plain_environment(AGENTPAUSE_HOME=str(self.home))
        return subprocess.check_output([self._program, *arguments], env=env, text=True)

    def person(self, username):
        token = self.command("token", "create", "--person", username).strip()
        return Caller(httpx2.Client(base_url=self.url, timeout=90).request, username, token)

    def link(self, username):
        return re.search(rf"http\S+/{username}$", self.printed(), re.MULTILINE)[0]

    def ledger(self, *tools, **having):
        lines = map(json.loads, (self.home / "ledger.jsonl").read_text().splitlines())
        effects = [(line["tool"], line["args"]) for line in lines]
        return [(tool, args) for tool, args in effects if tool in tools and having.items() <= args.items()]

    def run(self, key):
        """Waits for the sample agents to open it."""
        [found] = eventually(lambda: [run for run in self.owner.get("/runs")["results"] if run["key"] == key], 60)
        return Run(self.owner, found["id"])

    def request(self, key):
        """Waits for that run to ask."""
        run = self.run(key)
        return eventually(lambda: self.owner.get("/approvals", status="pending", run=run.id)["results"], 60)[0]

    def wait_for_line(self, line):
        eventually(lambda: f"| {line}\n" in self.printed(), 60)
