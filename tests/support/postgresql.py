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


@contextmanager
def throwaway_server(programs):
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="agentpause-postgresql-") as directory:
        if user:
            shutil.chown(directory, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{directory}/data", *arguments]
            subprocess.run(command, user=user, cwd=directory, check=True, stdout=subprocess.DEVNULL)

        port = free_port()
        run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        options = f"-p {port} -k {directory} -c listen_addresses=127.0.0.1 -c fsync=off -c max_connections=300"
        run("pg_ctl", "-l", f"{directory}/log", "-o", options, "-w", "start")
        try:
            yield f"postgres://postgres@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def main():
    programs = find_programs()
    if programs is None:
        print("SKIPPED: the tests on PostgreSQL, because its server (initdb) is not installed.")
        return 1 if os.environ.get("CI") else 0
    with throwaway_server(programs) as url:
        env = {**os.environ, "AGENTPAUSE_TEST_DATABASE_URL": url}
        command = [sys.executable, "-m", "pytest", "-m", "not one_database", *sys.argv[1:]]
        status = subprocess.run(command, env=env).returncode
    # Arguments that select only tests for one database leave nothing to run here.
    return 0 if status == pytest.ExitCode.NO_TESTS_COLLECTED and sys.argv[1:] else status


if __name__ == "__main__":
    sys.exit(main())
