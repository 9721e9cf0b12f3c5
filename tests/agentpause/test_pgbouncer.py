"""`serve` behind a real PgBouncer, with its default pool of 20 sessions."""

import os
import shutil
import subprocess
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from threading import Thread

import psycopg
import pytest

from tests.support.metrics import scrape
from tests.support.portal import Portal, eventually, free_port, together
from tests.support.postgresql import find_programs, throwaway_server
from tests.support.team import REFUND, Team

pytestmark = [pytest.mark.slow, pytest.mark.one_database, pytest.mark.needs("pgbouncer")]


@contextmanager
def pgbouncer(server):
    port, folder = free_port(), Path(server.directory)
    (folder / "users").write_text('"postgres" ""\n')
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\npostgres = host=127.0.0.1 port={server.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
        f"listen_port = {port}\nunix_socket_dir =\nauth_type = trust\nauth_file = {folder}/users\n"
    )
    command = [shutil.which("pgbouncer"), folder / "pgbouncer.ini"]
    with subprocess.Popen(
        command, user=None if os.geteuid() else "nobody", stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            next(line for line in process.stderr if "process up" in line)
            Thread(target=process.stderr.read, daemon=True).start()
            yield f"postgres://postgres@127.0.0.1:{port}/postgres"
        finally:
            process.kill()


def test_it_fits_in_the_pool_under_load_and_says_so_when_the_pool_is_full(tmp_path, skip_unless_ci):
    programs = find_programs() or skip_unless_ci("PostgreSQL's server is not installed.")
    with (
        throwaway_server(programs) as server,
        pgbouncer(server) as url,
        closing(Portal(tmp_path, processes=None)) as portal,
    ):
        portal.env["AGENTPAUSE_DATABASE_URL"] = url
        team = Team(portal.start())
        agents = [team.caller("agent", "bot") for _ in range(4)]

        def work(agent):
            run = agent.open()
            held = run.ask("refund", REFUND)
            portal.send("GET", "/admin/login/", cookies={"agentpause_session": "x" * 32})
            run.read(after=held["seq"], wait=0.2)
            return run.act([], "email")["verdict"]

        assert set(together(*(partial(work, agent) for agent in agents * 8))) == {"go"}
        eventually(lambda: "asks to use refund." in portal.log, 120)
        eventually(lambda: not scrape(portal, team.auditor)["unsealed_entries"], 120)
        assert "paused every agent" in portal.run("runs", "pause", "--all", "--reason", "A test", check=True).stdout
        assert "no session" not in portal.log

        portal.close()
        with ExitStack() as held:
            for _ in range(20):
                held.enter_context(psycopg.connect(url, autocommit=True)).execute("SELECT 1")
            assert "its pool is full" in portal.run("serve", "--port", "0", timeout=120).stderr
