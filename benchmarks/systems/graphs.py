"""LangGraph, in this process, with `durability="sync"`."""

import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple, TypedDict

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt
from psycopg.rows import dict_row

from benchmarks.backstage import ALLOWED, HELD
from benchmarks.databases import Database
from benchmarks.findings import require
from benchmarks.systems.base import More, Spares, System, Work


class _State(TypedDict, total=False):
    key: str
    done: int
    payment: dict[str, Any]  # only the latest, so that a checkpoint does not grow


class _Graphs(NamedTuple):
    loop: Any
    refund: Any


class Graphs(System):
    def __init__(self, database: Database, sharing: bool) -> None:
        super().__init__()
        os.environ["LANGSMITH_TRACING_V2"] = "false"  # the first that it reads of the names that turn tracing on
        self.database, self._sharing = database, sharing
        self._more: dict[str, More] = {}
        self._connections: list[Any] = []
        self._own = Spares(lambda: self._compile(self._saver()))
        self._shared = self._compile(self._saver())

    def _saver(self) -> Any:
        own: Any
        saver: Any
        if self.database.url:  # as its `from_conn_string` connects
            own = psycopg.connect(self.database.url, autocommit=True, prepare_threshold=0, row_factory=dict_row)
            saver = PostgresSaver(own)
        else:
            own = sqlite3.connect(self.database.file, check_same_thread=False, timeout=60)
            saver = SqliteSaver(own)
        if not self._connections:
            saver.setup()
        self._connections.append(own)
        self.database.require_durable("LangGraph", lambda sql: _first(own.execute(sql).fetchone()))
        return saver

    def _compile(self, saver: Any) -> _Graphs:
        def pay(state: _State) -> _State:
            return {"done": state["done"] + 1, "payment": self.pay(state["key"], state["done"], ALLOWED)}

        def pay_if_approved(state: _State) -> _State:
            require(interrupt({"amount": HELD}) == "approve", "LangGraph got no decision.")
            return {"done": 2, "payment": self.pay(state["key"], 1, HELD)}

        def onward(state: _State) -> str:
            return "pay" if self._more[state["key"]](state["done"]) else END

        loop = StateGraph(_State).add_node(pay).add_conditional_edges(START, onward)
        refund = StateGraph(_State).add_sequence([pay, pay_if_approved]).add_edge(START, "pay")
        return _Graphs(loop.add_conditional_edges("pay", onward).compile(saver), refund.compile(saver))

    def _graphs(self) -> AbstractContextManager[_Graphs]:
        """A saver does one thing at a time, even over a pool, so a connection for each agent means a saver for each."""
        return nullcontext(self._shared) if self._sharing else self._own.borrowed()

    def steps(self, key: str, work: Work, more: More) -> None:
        self._more[key] = more
        with self._graphs() as graphs:
            _invoke(graphs.loop, key, {"key": key, "done": 0})

    def cycle(self, key: str) -> None:
        self.waiting_cycle(key, lambda: None)

    def waiting_cycle(self, key: str, before_deciding: Callable[[], None]) -> None:
        """Nothing waits in LangGraph: whoever decides runs the rest of the graph."""
        with self._graphs() as graphs:
            require("__interrupt__" in _invoke(graphs.refund, key, {"key": key, "done": 0}), "LangGraph did not stop.")
            before_deciding()
            _invoke(graphs.refund, key, Command(resume="approve"))

    def begin_long_run(self, key: str, steps: int) -> None:
        self.steps(key, "steps", lambda done: done < steps - 1)
        self._more[key] = lambda done: True
        _invoke(self._shared.loop, key, {"key": key}, interrupt_after=["pay"])

    def resume_long_run(self, key: str, steps: int) -> float:
        """It loads the latest snapshot, and replays nothing."""
        loop, started = self._compile(self._saver()).loop, time.perf_counter()
        require(_invoke(loop, key, None, interrupt_after=["pay"])["done"] == steps + 1, "LangGraph lost its place.")
        return self.effects[key] - started

    def stored(self, prefix: str, work: Work) -> int:
        table = "checkpoint_writes" if self.database.url else "writes"
        paid = f"FROM {table} WHERE channel = 'payment' AND thread_id LIKE '{prefix}%'"
        if work == "cycles":
            paid = f"FROM (SELECT 1 {paid} GROUP BY thread_id HAVING count(*) = 2) AS cycles"
        return int(self.database.value(f"SELECT count(*) {paid}"))

    def close(self) -> None:
        for connection in self._connections:
            connection.close()


def _invoke(graph: Any, key: str, given: Any, **options: Any) -> Any:
    config = {"configurable": {"thread_id": key}, "recursion_limit": 10**9}
    return graph.invoke(given, config, durability="sync", **options)


def _first(row: Any) -> Any:
    return next(iter(row.values() if isinstance(row, dict) else row))
