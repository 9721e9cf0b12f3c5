"""`with agent.run(...)`: a run for callers that have a loop of their own."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from types import TracebackType

from agentpause_client import keys
from agentpause_client.drivers import ASYNCIO, BLOCKING, Driver, run_blocking
from agentpause_client.execution.runtime import Runtime
from agentpause_client.execution.state import Execution, Wait
from agentpause_client.lifecycle import declarations
from agentpause_client.lifecycle.declarations import Declaration
from agentpause_client.lifecycle.executing import executing
from agentpause_client.lifecycle.opening import opened
from agentpause_client.lifecycle.resuming import failure
from agentpause_client.runs import AsyncRun, Run


class RunBlock:
    _entered: AbstractAsyncContextManager[Execution]

    def __init__(self, runtime: Runtime, key: str, wait: Wait | None, declared: Declaration) -> None:
        declarations.check(declared)
        self._runtime = runtime
        self._key = keys.checked(key)
        self._wait = wait
        self._declared = declared

    def __enter__(self) -> Run:
        self._entered = self._execute(BLOCKING)
        return Run(run_blocking(self._entered.__aenter__()))

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        run_blocking(self.__aexit__(kind, error, traceback))

    async def __aenter__(self) -> AsyncRun:
        self._entered = self._execute(ASYNCIO)
        return AsyncRun(await self._entered.__aenter__())

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await self._entered.__aexit__(kind, error, traceback)

    @asynccontextmanager
    async def _execute(self, driver: Driver) -> AsyncIterator[Execution]:
        body = {"intent": self._key, **declarations.as_json(self._declared, self._runtime)}
        async with opened(self._runtime, driver, self._key, body, self._wait) as (setting, record):
            execution = Execution(setting, record, is_task=False)
            async with executing(execution, driver):
                yield execution
            if execution.record["status"] == "failed":
                raise failure(execution.record)
