"""One writer at a time for each thing, taken in one order: configuration, a tree of runs, what trees share."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime

from django.db import connection, transaction
from django.utils import timezone

from audit import statements

_CONFIGURATION, _TREE, _ONCE_KEY, _BUDGET, _STREAM, _AGENT = range(0x61700001, 0x61700007)
_TREE_OF = "SELECT pg_advisory_xact_lock(%s, hashtext(root_id)) FROM approvals_run WHERE id = %s"
_COUNTERS = """
    SELECT pg_advisory_xact_lock(%s, hash) FROM (
        SELECT DISTINCT hashtext(CASE WHEN agent.shares_totals THEN '' ELSE agent.name END) AS hash
        FROM (SELECT %s AS id UNION ALL SELECT ancestor_id FROM approvals_ancestry WHERE run_id = %s) lineage
        JOIN approvals_run run ON run.id = lineage.id JOIN approvals_agent agent ON agent.name = run.agent_id
        WHERE agent.measures <> '{}'
            OR EXISTS (SELECT FROM approvals_grant WHERE agent_id = agent.name AND usable_until > %s)
        ORDER BY hash
    ) in_order"""
_sqlite_writer = threading.Lock()


class _Thread(threading.local):
    transactions = 0
    shares_a_commit = False


_thread = _Thread()


def is_held() -> bool:
    return _thread.transactions > 0


@contextmanager
def writing(*, exclusive: bool) -> Iterator[None]:
    """A transaction under the configuration lock. `exclusive` keeps out all others."""
    with transaction_to_write():
        configuration(exclusive=exclusive)
        yield


@contextmanager
def transaction_to_write() -> Iterator[None]:
    """Its first lock must be the configuration's."""
    if _thread.shares_a_commit:
        with transaction.mark_for_rollback_on_error():
            yield
        return
    # SQLite has one writer anyway. Queueing for it here is fairer and quicker than its busy-wait.
    queues = not statements.on_postgresql() and not connection.in_atomic_block
    with _sqlite_writer if queues else nullcontext(), transaction.atomic():
        _thread.transactions += 1
        try:
            yield
        finally:
            _thread.transactions -= 1


@contextmanager
def sharing_a_commit() -> Iterator[None]:
    """For SQLite: the writes inside are one transaction, with no savepoints. If one fails, all must be done again."""
    with writing(exclusive=False):
        _thread.shares_a_commit = True
        try:
            yield
        finally:
            _thread.shares_a_commit = False


def configuration(*, exclusive: bool) -> None:
    _on_postgresql(_configuration_lock(exclusive), _CONFIGURATION)


def configuration_and_tree(run_id: str, *, exclusive: bool) -> Callable[[], bool]:
    """The result tells whether the tree is locked. It is not if there was no such run when the wait began."""
    if not statements.on_postgresql() or "\x00" in run_id:
        configuration(exclusive=exclusive)
        return lambda: True
    sql = f"{_configuration_lock(exclusive)}, ({_TREE_OF}) IS NOT NULL"
    rows = statements.query(sql, _CONFIGURATION, _TREE, run_id)
    return lambda: bool(rows()[0][1])


def new_tree(agent: str, key: str) -> None:
    _on_postgresql("SELECT pg_advisory_xact_lock(%s, hashtext(%s))", _TREE, f"{agent} {key}")


def once_key(key: str) -> None:
    _on_postgresql("SELECT pg_advisory_xact_lock(%s, hashtext(%s))", _ONCE_KEY, key)


def counters_of(run_id: str) -> None:
    """The agents, from the run up, that have totals or standing grants. All that share any total have one lock."""
    if statements.on_postgresql() and "\x00" not in run_id:
        statements.run(_COUNTERS, _AGENT, run_id, run_id, timezone.now())


def budget(agent: str) -> None:
    _on_postgresql("SELECT pg_advisory_xact_lock(%s, hashtext(%s))", _BUDGET, agent)


def stream(name: str) -> None:
    """For a person's or the portal's stream, when the entry changes no configuration."""
    _on_postgresql("SELECT pg_advisory_xact_lock(%s, hashtext(%s))", _STREAM, name)


def _configuration_lock(exclusive: bool) -> str:
    return f"SELECT pg_advisory_xact_lock{'' if exclusive else '_shared'}(%s, 0)"


def _on_postgresql(sql: str, *parameters: int | str | datetime) -> None:
    if statements.on_postgresql():
        statements.run(sql, *parameters)
