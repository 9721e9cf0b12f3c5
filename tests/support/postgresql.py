"""`python -m tests.support.postgresql [pytest arguments]` runs the tests on a throwaway PostgreSQL."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.portal import free_port


def find_programs():
    """Debian keeps the server's programs off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[4]))
    initdb = debian[-1] if debian else shutil.which("initdb")
    return Path(initdb).resolve().parent if initdb else None


class Server:
    def __init__(self, programs, directory, durable):
        self.directory = directory
        self.port = free_port()
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        self._programs = programs
        self._durable = durable
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(directory, self._user)
        self._run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")

    def start(self):
        options = f"-p {self.port} -k {self.directory} -c listen_addresses=127.0.0.1 -c max_connections=300"
        options += "" if self._durable else " -c fsync=off"
        self._run("pg_ctl", "-l", f"{self.directory}/log", "-o", options, "-w", "start")

    def stop(self, mode="immediate"):
        self._run("pg_ctl", "-m", mode, "stop")

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", f"{self.directory}/data", *arguments]
        subprocess.run(command, user=self._user, cwd=self.directory, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def throwaway_server(programs, *, durable=False):
    with tempfile.TemporaryDirectory(prefix="agentpause-postgresql-") as directory:
        server = Server(programs, directory, durable)
        server.start()
        try:
            yield server
        finally:
            server.stop()


def main():
    programs = find_programs()
    if programs is None:
        print("SKIPPED: the tests on PostgreSQL, because its server (initdb) is not installed.")
        return 1 if os.environ.get("CI") else 0
    with throwaway_server(programs) as server:
        env = {**os.environ, "AGENTPAUSE_TEST_DATABASE_URL": server.url}
        command = [sys.executable, "-m", "pytest", "-m", "not one_database", *sys.argv[1:]]
        status = subprocess.run(command, env=env).returncode
    # Arguments that select only tests for one database leave nothing to run here.
    return 0 if status == pytest.ExitCode.NO_TESTS_COLLECTED and sys.argv[1:] else status


if __name__ == "__main__":
    sys.exit(main())
