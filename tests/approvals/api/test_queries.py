"""The statements that each hot path runs. One more is a decision, and none may grow with the run."""

from contextlib import contextmanager

import pytest
from django.db import connection

from approvals.commands import write
from audit.statements.pipeline import Pipeline
from tests.support.team import REFUND

# On SQLite, then on PostgreSQL, which takes locks but writes an entry and its payload in one statement.
EXPECTED = {
    "open a run": (10, 11),
    "store a memo": (9, 9),
    "grant a step": (14, 14),
    "report it": (9, 9),
    "hold a step": (23, 22),
    "read the run": (3, 3),
    "approve": (17, 17),
    "grant it": (14, 15),
    "heartbeat": (4, 6),
    "finish": (8, 8),
}


@pytest.fixture
def counts(monkeypatch):
    monkeypatch.setattr(write, "_save", write._save.__wrapped__)
    found = {}

    @contextmanager
    def counting(name):
        found[name] = 0

        def count(execute, sql, *rest):
            # A web process notifies after the commit, and has no savepoint.
            found[name] += "SAVEPOINT" not in sql and "pg_notify" not in sql
            return execute(sql, *rest)

        with connection.execute_wrapper(count):
            yield

    return counting, found


def take_each_hot_path(team, ledger, counting, earlier_steps=0):
    agent, owner = team.agent, team.owner
    agent.open()  # the first reads the signing key
    with counting("open a run"):
        run = agent.open()
    for number in range(earlier_steps):
        run.act(ledger, "lookup", key=f"earlier-{number}")
    with counting("store a memo"):
        run.post("memos", key="plan", value=1)
    with counting("grant a step"):
        granted = run.ask("refund", {"amount": 1}, key="small")
    with counting("report it"):
        run.report("small", granted)
    with counting("hold a step"):
        held = run.ask("refund", REFUND)
    with counting("read the run"):
        run.read()
    with counting("approve"):
        owner.decide(held, "approve")
    with counting("grant it"):
        granted = run.ask("refund", REFUND)
    run.report("refund", granted)
    with counting("heartbeat"):
        run.post("heartbeat")
    with counting("finish"):
        run.post("finish", outcome="completed")


@pytest.mark.parametrize("earlier_steps", [0, 20])
def test_each_hot_path_runs_a_fixed_number_of_statements(team, counts, ledger, earlier_steps):
    counting, found = counts
    take_each_hot_path(team, ledger, counting, earlier_steps)
    assert found == {name: both[connection.vendor == "postgresql"] for name, both in EXPECTED.items()}


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite makes no round trips")
def test_statements_share_their_round_trips_to_postgresql(team, ledger, monkeypatch):
    """Besides these, a write has its commit. Most make three: for the token, for the locks and reads, and to write."""
    trips, found, exchange = [], {}, Pipeline.exchange
    monkeypatch.setattr(Pipeline, "exchange", lambda *arguments: trips.append(exchange(*arguments)))

    @contextmanager
    def counting(name):
        trips.clear()
        yield
        found[name] = len(trips)

    monkeypatch.setattr(write, "_save", write._save.__wrapped__)
    take_each_hot_path(team, ledger, counting)
    others = {"open a run": 4, "hold a step": 7, "read the run": 3, "approve": 7, "grant it": 5, "finish": 4}
    assert found == dict.fromkeys(EXPECTED, 3) | others
