"""`agentpause demo` as a newcomer starts it."""

import json
import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx2

from tests.support.api import Caller
from tests.support.portal import eventually, free_port


def plain_environment(**more):
    """Without what the test settings put there."""
    dropped = ("AGENTPAUSE_", "DJANGO_", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "VIRTUAL_ENV")
    return {**{name: value for name, value in os.environ.items() if not name.startswith(dropped)}, **more}


@contextmanager
def running(program, command, directory, **env):
    """Yields the address, and a function that returns what has been printed."""
    port, log = free_port(), directory / f"{command}.log"
    with log.open("w") as file:
        arguments = [program, command, "--port", str(port)]
        process = subprocess.Popen(arguments, cwd=directory, env=plain_environment(**env), stdout=file, stderr=file)
    try:
        eventually(lambda: "is ready at" in log.read_text() or process.poll() is not None, 90)
        assert process.poll() is None, log.read_text()
        yield f"http://127.0.0.1:{port}", log.read_text
    finally:
        process.terminate()
        process.wait(60)
    assert (process.returncode, "Traceback" in log.read_text()) == (0, False), log.read_text()


class Demo:
    def __init__(self, program, url, printed):
        self.url = url
        self.printed = printed
        self.home = Path(re.search(r"Home: (\S+)", printed())[1])
        self.password = re.search(r"Password +(\S+)", printed())[1]
        token = subprocess.check_output(
            [program, "token", "create", "--person", "support-lead"],
            env=plain_environment(AGENTPAUSE_HOME=str(self.home)),
            text=True,
        )
        self.owner = Caller(httpx2.Client(base_url=url, timeout=90).request, "support-lead", token.strip())

    def ledger(self, *tools):
        lines = map(json.loads, (self.home / "ledger.jsonl").read_text().splitlines())
        return [(line["tool"], line["args"]) for line in lines if line["tool"] in tools]

    def next_request(self):
        return eventually(lambda: self.owner.get("/approvals", status="pending")["results"])[0]
