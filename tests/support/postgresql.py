"""`python -m tests.support.postgresql [pytest arguments]` runs the tests on a throwaway PostgreSQL."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tests.support.disks import small_disk
from tests.support.portal import free_port
from tests.support.processes import children_of

# PostgreSQL refuses to run as root.
_USER = "nobody" if os.geteuid() == 0 else None


def find_programs():
    """Debian keeps the server's programs off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[4]))
    initdb = debian[-1] if debian else shutil.which("initdb")
    return Path(initdb).resolve().parent if initdb else None


class Server:
    def __init__(self, programs, directory, durable, disk=None):
        self.directory = directory
        self.disk = disk
        self.port = free_port()
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        self._programs = programs
        self._durable = durable
        self._run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")

    def start(self):
        options = f"-p {self.port} -k {self.directory} -c listen_addresses=127.0.0.1 -c max_connections=300"
        options += "" if self._durable else " -c fsync=off"
        self._run("pg_ctl", "-l", f"{self.directory}/log", "-o", options, "-w", "start")

    def stop(self, mode="immediate"):
        self._run("pg_ctl", "-m", mode, "stop")

    @property
    def is_running(self):
        return self._run("pg_ctl", "status", check=False) == 0

    @contextmanager
    def frozen(self):
        """Its connections stay open, new ones are accepted by the kernel, and nothing answers."""
        postmaster = int(Path(self.directory, "data", "postmaster.pid").read_text().split()[0])
        os.kill(postmaster, signal.SIGSTOP)
        with ExitStack() as thaw:
            thaw.callback(os.kill, postmaster, signal.SIGCONT)
            for child in children_of(postmaster):
                with suppress(ProcessLookupError):
                    os.kill(child, signal.SIGSTOP)
                    thaw.callback(os.kill, child, signal.SIGCONT)
            yield

    def _run(self, program, *arguments, check=True):
        command = [
            *(self.disk.enter if self.disk else ()),
            self._programs / program,
            "-D",
            f"{self.directory}/data",
            *arguments,
        ]
        return subprocess.run(
            command, user=_USER, cwd=self.directory, check=check, stdout=subprocess.DEVNULL
        ).returncode


@contextmanager
def throwaway_server(programs, *, durable=False, megabytes=None):
    """With `megabytes`, its data is on a disk of that size."""
    with tempfile.TemporaryDirectory(prefix="agentpause-postgresql-") as directory, ExitStack() as stack:
        if _USER:
            shutil.chown(directory, _USER)
        disk = megabytes and stack.enter_context(small_disk(Path(directory, "data"), megabytes, _USER))
        server = Server(programs, directory, durable, disk)
        try:
            server.start()
            yield server
        finally:
            if server.is_running:
                server.stop()


def main():
    programs = find_programs()
    if programs is None:
        print("SKIPPED: the tests on PostgreSQL, because its server (initdb) is not installed.")
        return 1 if os.environ.get("CI") else 0
    with throwaway_server(programs) as server:
        env = {**os.environ, "AGENTPAUSE_TEST_DATABASE_URL": server.url}
        command = [sys.executable, "-m", "pytest", "-m", "not one_database", *sys.argv[1:]]
        return subprocess.run(command, env=env).returncode


if __name__ == "__main__":
    sys.exit(main())
