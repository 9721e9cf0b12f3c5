"""`serve` on PostgreSQL: several web processes behind one port."""

import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psutil
import psycopg
import pytest

from tests.support.metrics import scrape
from tests.support.nodes import on_postgresql
from tests.support.portal import Portal, eventually
from tests.support.team import REFUND, Team

pytestmark = on_postgresql


def web_processes(portal):
    return [child for child in psutil.Process(portal.process.pid).children() if "--socket" in child.cmdline()]


@contextmanager
def only_at(process, portal):
    """The others are stopped, so that a new connection can reach no other."""
    others = [other for other in web_processes(portal) if other != process]
    for other in others:
        other.suspend()
    try:
        yield
    finally:
        for other in others:
            other.resume()


def test_they_share_their_news_and_their_counts_and_one_that_dies_is_replaced(tmp_path):
    with closing(Portal(tmp_path, processes=2)) as portal, ThreadPoolExecutor() as pool:
        portal.env["AGENTPAUSE_LOG_LEVEL"] = "info"
        portal._http.headers["Connection"] = "close"
        team = Team(portal.start())
        eventually(lambda: portal.log.count("Ready") == 2, 90)
        (first, second), run, owner, auditor = web_processes(portal), team.agent.open(), team.owner, team.auditor
        held = run.ask("refund", REFUND)
        with only_at(first, portal):
            waiter = pool.submit(run.read, after=held["seq"], wait=60)
            eventually(lambda: scrape(portal, auditor)["waiters long_poll"])
        with only_at(second, portal):
            assert scrape(portal, auditor)["waiters long_poll"] == 1
            owner.decide(held, "approve")
        assert waiter.result(30)["status"] == "running"

        first.kill()
        eventually(lambda: portal.log.count("Ready") == 3, 90)
        assert run.ask("refund", REFUND)["verdict"] == "go"

        waiter, left = pool.submit(run.read, after=run.read()["seq"], wait=60), web_processes(portal)
        eventually(lambda: scrape(portal, auditor)["waiters long_poll"])
        assert (portal.stop(), waiter.result(5)["id"], any(one.is_running() for one in left)) == (0, run.id, False)
    assert "Traceback" not in portal.log


def test_they_stop_when_serve_is_killed(tmp_path):
    with closing(Portal(tmp_path, "--no-worker", processes=2)) as portal:
        portal.start().stop(signal.SIGKILL)

        def is_refused():
            with socket.socket() as caller:
                return caller.connect_ex(("127.0.0.1", portal.port))

        eventually(is_refused, 60)


@pytest.mark.parametrize(("allowed", "most"), [(34, 2), (33, 1)])
def test_by_default_there_is_one_for_each_core_that_has_connections(tmp_path, allowed, most):
    with closing(Portal(tmp_path)) as portal:
        with psycopg.connect(portal.env["AGENTPAUSE_DATABASE_URL"], autocommit=True) as database:
            database.execute(f"ALTER DATABASE {database.info.dbname} CONNECTION LIMIT {allowed}")
        asked = portal.run("shell", "-v0", "-c", "from agentpause import sizing; print(sizing.web_processes())")
    assert int(asked.stdout) == min(most, len(os.sched_getaffinity(0)))
