"""DBOS, in this process."""

import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

from dbos import DBOS, SetWorkflowID, WorkflowHandle

from benchmarks.backstage import ALLOWED, HELD
from benchmarks.databases import Database
from benchmarks.findings import require
from benchmarks.systems.base import More, System, Work

_PATIENCE_SECONDS = 60
_FEW_CONNECTIONS, _MANY_CONNECTIONS = 8, 80


class Workflows(System):
    def __init__(self, database: Database, sharing: bool) -> None:
        super().__init__()
        self.database = database
        # A workflow's arguments are stored, so it finds these by its key.
        self._more: dict[str, More] = {}
        self._at_gate: dict[str, threading.Event] = {}
        self._entered: dict[str, float] = {}
        if not database.url:
            with closing(sqlite3.connect(database.file)) as connection:
                connection.execute("PRAGMA journal_mode=WAL")  # which stays with the file. DBOS does not set it.
        dbos = DBOS(
            config={
                "name": "benchmark",
                "application_version": "1",
                "system_database_url": database.url.replace("postgres:", "postgresql:") or f"sqlite:///{database.file}",
                "sys_db_pool_size": _FEW_CONNECTIONS if sharing else _MANY_CONNECTIONS,
                "db_engine_kwargs": {"pool_pre_ping": False},  # saves it a round trip in each transaction
                "notification_listener_polling_interval_sec": 0.01,
                "log_level": "ERROR",
            }
        )
        self._define()
        DBOS.launch()
        with dbos._sys_db.engine.connect() as own:
            database.require_durable("DBOS", lambda sql: own.exec_driver_sql(sql).scalar())

    def _define(self) -> None:
        @DBOS.step()
        def pay(key: str, number: int, amount: int) -> dict[str, Any]:
            return self.pay(key, number, amount)

        @DBOS.workflow()
        def loop(key: str) -> None:
            self._entered[key], more, number = time.perf_counter(), self._more[key], 0
            while more(number):
                pay(key, number, ALLOWED)
                number += 1

        @DBOS.workflow()
        def refund(key: str) -> None:
            pay(key, 0, ALLOWED)
            self._at_gate[key].set()
            require(DBOS.recv("decision", _PATIENCE_SECONDS) == "approve", "DBOS got no decision.")
            pay(key, 1, HELD)

        self._loop, self._refund = loop, refund

    def steps(self, key: str, work: Work, more: More) -> None:
        self._more[key] = more
        with SetWorkflowID(key):
            self._loop(key)

    def cycle(self, key: str) -> None:
        self.waiting_cycle(key, lambda: None)

    def waiting_cycle(self, key: str, before_deciding: Callable[[], None]) -> None:
        self._at_gate[key] = threading.Event()
        with SetWorkflowID(key):
            handle = DBOS.start_workflow(self._refund, key)
        require(self._at_gate[key].wait(_PATIENCE_SECONDS), "DBOS did not reach the gate.")
        before_deciding()
        DBOS.send(key, "approve", "decision")
        handle.get_result()  # a future in this process, so it does not poll

    def begin_long_run(self, key: str, steps: int) -> None:
        self.steps(key, "steps", lambda done: done < steps)
        self._latest = key

    def resume_long_run(self, key: str, steps: int) -> float:
        """A fork replays as a recovery does, and can be repeated. Its copying and its wait in the queue are free."""
        self._more[key] = lambda done: done <= steps
        fork: WorkflowHandle[None] = DBOS.fork_workflow(self._latest, steps + 1)
        fork.get_result()
        self._latest = fork.workflow_id
        return self.effects[key] - self._entered[key]

    def stored(self, prefix: str, work: Work) -> int:
        schema = "dbos." if self.database.url else ""
        paid = f"{schema}operation_outputs WHERE function_name LIKE '%pay' AND error IS NULL"
        if work == "cycles":
            paid = (
                f"{schema}workflow_status w WHERE status = 'SUCCESS' "
                f"AND 2 = (SELECT count(*) FROM {paid} AND workflow_uuid = w.workflow_uuid)"
            )
        return int(self.database.value(f"SELECT count(*) FROM {paid} AND workflow_uuid LIKE '{prefix}%'"))

    def close(self) -> None:
        DBOS.destroy()
