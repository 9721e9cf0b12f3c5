"""agentpause, through its Python client."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from queue import SimpleQueue

from agentpause_client import Agent, PendingApproval, Run
from benchmarks.backstage import LARGE, SMALL
from benchmarks.findings import Invalid
from benchmarks.portal import Portal
from benchmarks.systems.base import More, System, Work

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

    def __init__(self, portal: Portal, system: System) -> None:
        self.agent = agent = Agent(f"http://127.0.0.1:{portal.port}", portal.agent_token)
        self.opened: SimpleQueue[str] | None = None
        self.pay = pay = agent.tool(name="pay", key="pay-{number}")(system.pay)

        @agent.task(key="{ticket}")
        def refund(run: Run, ticket: str) -> None:
            pay(ticket, 0, SMALL)
            if self.opened:
                self.opened.put(run.id)
            pay(ticket, 1, LARGE)

        @agent.task(key="{ticket}")
        def long_run(run: Run, ticket: str) -> None:
            for number in range(self.length):
                pay(ticket, number, SMALL)
            raise _Leave(run.id)

        self.refund, self.long_run, self.length = refund, long_run, 0

    def close(self) -> None:
        self.agent.close()


class Client(System):
    def __init__(self, portal: Portal) -> None:
        super().__init__()
        self.database = portal.database
        self._portal, self._owner = portal, portal.as_owner()
        self._program = _Program(portal, self)
        self._long_runs: dict[str, str] = {}

    def steps(self, key: str, work: Work, more: More) -> None:
        with self._program.agent.run(key) as run:
            number = 0
            while more(number):
                if work == "memos":
                    run.memo(f"pay-{number}", self.pay, key, number, SMALL)
                else:
                    self._program.pay(key, number, SMALL)
                number += 1

    def cycle(self, key: str) -> None:
        try:
            self._program.refund(key)
        except PendingApproval as pending:
            self._approve(pending.approval)
            self._program.agent.resume(pending)
        else:
            raise Invalid("The rule did not hold the large payment.")

    def waiting_cycle(self, key: str, before_deciding: Callable[[], None]) -> None:
        opened = self._program.opened = SimpleQueue()
        with ThreadPoolExecutor(1) as thread:
            agent = thread.submit(self._program.refund.options(wait=_PATIENCE_SECONDS), key)
            run_id, self._program.opened = opened.get(timeout=_PATIENCE_SECONDS), None
            while not (found := self._owner.get(f"/approvals?run={run_id}")["results"]):
                with suppress(TimeoutError):
                    agent.result(0.01)
            before_deciding()
            self._approve(found[0]["token"])
            agent.result()

    def begin_long_run(self, key: str, steps: int) -> None:
        self._program.length = steps
        try:
            self._program.long_run(key)
        except _Leave as left:
            self._long_runs[key] = left.args[0]

    def resume_long_run(self, key: str, steps: int) -> float:
        with closing(_Program(self._portal, self)) as program, suppress(_Leave):
            program.length = steps + 1
            started = time.perf_counter()
            program.agent.resume(self._long_runs[key])
        return self.effects[key] - started

    def stored(self, prefix: str, work: Work) -> int:
        return int(self.database.value(f"SELECT count(*) FROM {_STORED[work]} AND r.key LIKE '{prefix}%'"))

    def close(self) -> None:
        self._program.close()

    def _approve(self, token: str | None) -> None:
        self._owner.post(f"/approvals/{token}/decision", decision="approve", reason="Checked the order")
