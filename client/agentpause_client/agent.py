"""The entry point: one agent's token, tools and tasks."""

import os
import threading
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar, Unpack, overload

from agentpause_client.blocks import RunBlock
from agentpause_client.drivers import ASYNCIO, BLOCKING, Driver, run_blocking
from agentpause_client.execution import signals
from agentpause_client.execution.runtime import Runtime
from agentpause_client.execution.state import Setting, Shift, Wait, check_wait, run_path
from agentpause_client.holds import Hold
from agentpause_client.lifecycle import resuming
from agentpause_client.lifecycle.declarations import Declaration
from agentpause_client.lifecycle.resuming import TaskBody
from agentpause_client.lifecycle.worker import Worker
from agentpause_client.runs import AsyncRun, Run
from agentpause_client.steps.terms import ToolOptions
from agentpause_client.tasks import AsyncTask, Task, TaskDecorator
from agentpause_client.tools import AsyncTool, Tool, ToolDecorator
from agentpause_client.transport.portal import Portal
from agentpause_client.transport.renewer import LeaseRenewer
from agentpause_client.transport.settings import agent_token, portal_url

P = ParamSpec("P")
T = TypeVar("T")
Check = TypeVar("Check", bound=Callable[[], Any])


class Agent:
    """`url`, `token` and `digest_key` default to AGENTPAUSE_URL, AGENTPAUSE_TOKEN and AGENTPAUSE_DIGEST_KEY.

    `patience` is for how many seconds a request is sent again before the portal counts as unavailable.
    """

    def __init__(
        self, url: str | None = None, token: str | None = None, *, patience: float = 30, digest_key: str | None = None
    ) -> None:
        digest_key = digest_key or os.environ.get("AGENTPAUSE_DIGEST_KEY")
        portal = Portal(portal_url(url), agent_token(token), patience)
        self._runtime = Runtime(portal, LeaseRenewer(portal), digest_key.encode() if digest_key else None)
        self._tasks: dict[str, TaskBody] = {}

    @overload
    def tool(self, function: Callable[P, Coroutine[Any, Any, T]], /) -> AsyncTool[P, T]: ...  # type: ignore[overload-overlap]
    @overload
    def tool(self, function: Callable[P, T], /) -> Tool[P, T]: ...
    @overload
    def tool(self, /, **options: Unpack[ToolOptions]) -> ToolDecorator: ...
    def tool(self, function: Callable[..., Any] | None = None, /, **options: Unpack[ToolOptions]) -> Any:
        """Make each call of the function a step, which the portal must grant and which a replay does not repeat."""
        decorate = ToolDecorator(self._runtime, options)
        return decorate(function) if function else decorate

    @overload
    def task(self, function: Callable[Concatenate[AsyncRun, P], Coroutine[Any, Any, T]], /) -> AsyncTask[P, T]: ...
    @overload
    def task(self, function: Callable[Concatenate[Run, P], T], /) -> Task[P, T]: ...
    @overload
    def task(
        self, /, *, name: str | None = None, key: str | None = None, **declared: Unpack[Declaration]
    ) -> TaskDecorator: ...
    def task(
        self,
        function: Callable[..., Any] | None = None,
        /,
        *,
        name: str | None = None,
        key: str | None = None,
        **declared: Unpack[Declaration],
    ) -> Any:
        """Make `function(run, ...)` a task. `key` and `intent` are templates over its arguments."""
        decorate = TaskDecorator(self._runtime, self._tasks, name, key, declared)
        return decorate(function) if function else decorate

    def credential(self, name: str) -> Callable[[Check], Check]:
        """Register the function that says, after each hold, whether this credential still works."""

        def register(check: Check) -> Check:
            self._runtime.credential_checks[name] = check
            return check

        return register

    def run(self, key: str, *, wait: Wait | None = None, **declared: Unpack[Declaration]) -> RunBlock:
        """A run for `with` or `async with`. After a hold, enter it again with the same key."""
        return RunBlock(self._runtime, key, wait, declared)

    def resume(self, held: Hold | str, /, *, wait: Wait = False) -> Any:
        """Replay the task of a run, given a hold or the run's id, and return its result."""
        return run_blocking(self._resume(BLOCKING, held, wait))

    async def aresume(self, held: Hold | str, /, *, wait: Wait = False) -> Any:
        """`resume` for async callers."""
        return await self._resume(ASYNCIO, held, wait)

    def signal(self, run_id: str, name: str, data: Any = None, *, key: str | None = None) -> bool:
        """End the run's sleep that waits for this name. False if none does yet: the next one then ends at once."""
        return run_blocking(signals.send(self._runtime.portal, BLOCKING, run_id, name, data, key))

    async def asignal(self, run_id: str, name: str, data: Any = None, *, key: str | None = None) -> bool:
        """`signal` for async callers."""
        return await signals.send(self._runtime.portal, ASYNCIO, run_id, name, data, key)

    def work(self, *, concurrency: int = 4, name: str | None = None, stop: threading.Event | None = None) -> None:
        """Resume this agent's runs as they become able to move, until `stop` is set or, without one, a signal comes."""
        run_blocking(Worker(self._runtime, self._tasks, name, stop).work(BLOCKING, concurrency))

    async def awork(
        self, *, concurrency: int = 4, name: str | None = None, stop: threading.Event | None = None
    ) -> None:
        """`work` for async callers."""
        await Worker(self._runtime, self._tasks, name, stop).work(ASYNCIO, concurrency)

    def close(self) -> None:
        """Send any reports that an outage held back, and close the connections."""
        run_blocking(self._runtime.renewer.flush(BLOCKING))
        self._runtime.portal.connections.close()

    async def _resume(self, driver: Driver, held: Hold | str, wait: Wait) -> Any:
        check_wait(wait)
        shift = Shift(saved_mark=held._seen if isinstance(held, Hold) else None)
        self._runtime.portal.saw(self._runtime.portal.target.seen or shift.saved_mark)
        record = await self._runtime.portal.get(driver, run_path(resuming.run_of(held)), history=True)
        return await resuming.resume(Setting(self._runtime, wait, shift=shift), driver, record, self._tasks)


def runtime_of(agent: Agent) -> Runtime:
    """For the adapters. As an attribute it would be part of the public interface."""
    return agent._runtime
