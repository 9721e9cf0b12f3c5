"""One throwaway portal for the whole of a test process."""

import atexit
import functools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from agentpause_client.errors import UsageError

STOP_SECONDS = 15


class Server:
    def __init__(self) -> None:
        program = _program()
        self._lock = threading.Lock()
        self._directory = Path(tempfile.mkdtemp(prefix="agentpause-test-"))
        self._log = self._directory / "portal.log"
        # Those would lead it to the developer's own portal, or to their own Django project.
        env = {name: value for name, value in os.environ.items() if not name.startswith(("AGENTPAUSE_", "DJANGO_"))}
        env.update(AGENTPAUSE_HOME=str(self._directory / "home"), PYTHONUNBUFFERED="1")
        script = "import runpy; runpy.run_path({!r})['main']()".format(str(Path(__file__).with_name("host.py")))
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [program, "shell", "--no-imports", "--command", script],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=self._directory,
                env=env,
                text=True,
                start_new_session=True,  # Ctrl-C in a debugger is not meant for it
            )
        atexit.register(self._stop)
        self.url = self._read(r"agentpause is ready at (\S+)")

    def operate(self, *call: Any) -> str:
        """Call a function of host.py."""
        with self._lock:
            print(json.dumps(call), file=self._process.stdin, flush=True)
            reply = json.loads(self._read(r"reply (.*)"))
        if "error" in reply:
            raise UsageError(f"The test portal refused that: {reply['error']}")
        return str(reply["value"])

    def _read(self, pattern: str) -> str:
        for line in self._process.stdout or ():
            if found := re.match(pattern, line):
                return found[1]
        raise UsageError(f"The test portal has stopped. It said:\n{self._log.read_text()[-4000:]}")

    def _stop(self) -> None:
        try:
            self._process.communicate(timeout=STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.communicate()
        shutil.rmtree(self._directory, ignore_errors=True)


@functools.cache
def shared() -> Server:
    return Server()


def _program() -> str:
    if found := shutil.which("agentpause", path=Path(sys.executable).parent) or shutil.which("agentpause"):
        return str(Path(found).absolute())
    raise UsageError(
        "The test kit runs a real portal, and needs the `agentpause` command, on PATH or beside this Python. "
        "Install agentpause-server, here or in an environment of its own: `pip install .` in a clone of agentpause."
    )
