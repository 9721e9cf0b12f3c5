"""Agents and workers in processes of their own, stopped at the worst moments."""

import signal
from pathlib import Path

import pytest

from tests.client.kit import pending
from tests.support.api import Run
from tests.support.portal import Portal, eventually
from tests.support.team import Team

ALL = ["debit 1", "credit 1", "debit 2", "credit 2"]


class Bench:
    """A run of crash_agent.py that waits for an answer, and whose first debit will stall."""

    def __init__(self, spawn, directory, mode, team, **env):
        self._spawn = spawn
        self._mode = mode
        self._env = {"AGENTPAUSE_URL": team.portal.url, "AGENTPAUSE_TOKEN": team.agent.token, **env}
        self._ledger = directory / "ledger.txt"
        self._ledger.touch()
        self._owner = team.owner
        self.stall = directory / "stall-debit"
        self.stall.touch()
        assert self.spawn("start").wait(60) == 0
        [self._question] = pending(team.owner)
        self.run = Run(team.agent, self._question["run"])

    def spawn(self, command):
        return self._spawn(Path(__file__).with_name("crash_agent.py"), self._mode, command, **self._env)

    def answer_and_await_debit(self):
        self._owner.decide(self._question["token"], "answer", answer="Go")
        eventually(self.lines)

    def lines(self):
        return [line.split() for line in self._ledger.read_text().splitlines()]

    def effects(self):
        return [" ".join(line[:2]) for line in self.lines()]


def test_an_agent_killed_before_its_report_is_not_granted_again(spawn, tmp_path, mode, live_team):
    bench = Bench(spawn, tmp_path, mode, live_team, LEASE="1")
    worker = bench.spawn("work")
    bench.answer_and_await_debit()
    worker.kill()
    bench.stall.unlink()

    eventually(lambda: bench.run.steps()["debit 1"]["state"] == "unknown")
    assert bench.spawn("start").wait(60) == 0
    assert (bench.effects(), bench.run.status) == (["debit 1"], "running")
    assert "unknown_outcome" in [told["kind"] for told in bench.run.escalations()]


@pytest.mark.slow
def test_sigterm_finishes_the_transfer_under_way_and_leaves_the_rest(spawn, tmp_path, mode, live_team):
    bench = Bench(spawn, tmp_path, mode, live_team, WHOLE="1")
    worker = bench.spawn("work")
    bench.answer_and_await_debit()
    worker.send_signal(signal.SIGTERM)
    # A heartbeat after the signal shows that the process has had the time to take it.
    contact = bench.run.read()["last_contact_at"]
    eventually(lambda: bench.run.read()["last_contact_at"] != contact)
    bench.stall.unlink()

    assert (worker.wait(60), bench.effects(), bench.run.read()["released"]) == (0, ALL[:2], True)
    bench.spawn("work")
    eventually(lambda: bench.run.status == "completed")
    assert bench.effects() == ALL


@pytest.fixture
def lean_portal(tmp_path):
    """Without its background worker, which is slow to start and stop. Requests enforce deadlines by themselves."""
    portal = Portal(tmp_path, "--no-worker")
    yield portal
    portal.close()


@pytest.mark.slow
def test_after_a_restart_one_of_three_workers_takes_the_run_and_when_killed_another(spawn, tmp_path, lean_portal):
    bench = Bench(spawn, tmp_path, "sync", Team(lean_portal.start()), LEASE="2", RETRY_SAFE="1")
    lean_portal.stop()
    workers = {str(worker.pid): worker for worker in (bench.spawn("work") for _ in range(3))}
    lean_portal.start()
    bench.answer_and_await_debit()

    [(_, _, first, idempotency_key)] = bench.lines()
    workers[first].kill()
    workers[first].wait()
    bench.stall.unlink()
    eventually(lambda: bench.run.status == "completed")

    assert bench.effects() == ["debit 1", *ALL]
    assert bench.lines()[1][2] != first
    assert bench.lines()[1][3] == idempotency_key
