"""agentpause, through its Python client."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count, cycle, takewhile
from queue import SimpleQueue

from agentpause_client import Agent, PendingApproval, Run
from benchmarks.backstage import ALLOWED, HELD
from benchmarks.findings import Invalid
from benchmarks.portal import Portal, approve
from benchmarks.systems.base import More, Spares, System, Work

_PATIENCE_SECONDS = 60
_STORED = {
    "memos": "approvals_memo m JOIN approvals_run r ON r.id = m.run_id WHERE true",
    "steps": "approvals_step s JOIN approvals_run r ON r.id = s.run_id WHERE s.state = 'done'",
    "cycles": "approvals_approval a JOIN approvals_run r ON r.id = a.run_id WHERE a.status = 'approved' "
    "AND r.status = 'completed' AND 2 = (SELECT count(*) FROM approvals_step WHERE run_id = r.id AND state = 'done')",
}


class _Leave(BaseException):
    """Lets go of a run and leaves it open, as Ctrl-C would."""


class _Program:
    """What an agent's author writes."""

    def __init__(self, agent: Agent, system: System) -> None:
        self.agent = agent
        self.opened: SimpleQueue[str] | None = None
        self.more: More = lambda done: False
        self.pay = pay = agent.tool(name="pay", key="pay-{number}")(system.pay)

        @agent.task(key="{ticket}")
        def refund(run: Run, ticket: str) -> None:
            pay(ticket, 0, ALLOWED)
            if self.opened:
                self.opened.put(run.id)
            pay(ticket, 1, HELD)

        @agent.task(key="{ticket}")
        def long_run(run: Run, ticket: str) -> None:
            for number in takewhile(self.more, count()):
                pay(ticket, number, ALLOWED)
            raise _Leave(run.id)

        self.refund, self.long_run = refund, long_run


class Client(System):
    def __init__(self, portal: Portal) -> None:
        super().__init__()
        self.database = portal.database
        self._port, self._owner, self._tokens = portal.port, portal.as_owner(), cycle(portal.agent_tokens)
        self._programs = Spares(self._new_program)
        self._long_runs: dict[str, str] = {}

    def steps(self, key: str, work: Work, more: More) -> None:
        with self._programs.borrowed() as program, program.agent.run(key) as run:
            for number in takewhile(more, count()):
                if work == "memos":
                    run.memo(f"pay-{number}", self.pay, key, number, ALLOWED)
                else:
                    program.pay(key, number, ALLOWED)

    def cycle(self, key: str) -> None:
        with self._programs.borrowed() as program:
            try:
                program.refund(key)
            except PendingApproval as pending:
                approve(self._owner, pending.approval)
                program.agent.resume(pending)
            else:
                raise Invalid("The rule did not hold the large payment.")

    def waiting_cycle(self, key: str, before_deciding: Callable[[], None]) -> None:
        with self._programs.borrowed() as program, ThreadPoolExecutor(1) as thread:
            opened = program.opened = SimpleQueue()
            agent = thread.submit(program.refund.options(wait=_PATIENCE_SECONDS), key)
            run_id, program.opened = opened.get(timeout=_PATIENCE_SECONDS), None
            while not (found := self._owner.get(f"/approvals?run={run_id}")["results"]):
                with suppress(TimeoutError):
                    agent.result(0.01)
                    raise Invalid("The rule did not hold the large payment.")
            before_deciding()
            approve(self._owner, found[0]["token"])
            agent.result()

    def begin_long_run(self, key: str, steps: int) -> None:
        with self._programs.borrowed() as program:
            program.more = lambda done: done < steps
            try:
                program.long_run(key)
            except _Leave as left:
                self._long_runs[key] = left.args[0]

    def continue_long_run(self, key: str, more: More) -> None:
        with self._programs.borrowed() as program, suppress(_Leave):
            program.more = more
            program.agent.resume(self._long_runs[key])

    def resume_long_run(self, key: str, steps: int) -> float:
        program = self._new_program()
        program.more = lambda done: done <= steps
        with closing(program.agent), suppress(_Leave):
            started = time.perf_counter()
            program.agent.resume(self._long_runs[key])
        return self.effects[key] - started

    def stored(self, prefix: str, work: Work) -> int:
        return int(self.database.value(f"SELECT count(*) FROM {_STORED[work]} AND r.key LIKE '{prefix}%'"))

    def close(self) -> None:
        for program in self._programs:
            program.agent.close()

    def _new_program(self) -> _Program:
        return _Program(Agent(f"http://127.0.0.1:{self._port}", next(self._tokens)), self)
