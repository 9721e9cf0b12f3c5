"""The run as the user's code holds it."""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from copy import deepcopy
from functools import partial
from typing import Any, ParamSpec, TypeVar, Unpack, overload

from agentpause_client.drivers import ASYNCIO, BLOCKING, Driver, run_blocking
from agentpause_client.errors import UsageError
from agentpause_client.execution import awaiting, dormancy, edits, fanout, memos
from agentpause_client.execution.dormancy import SleepTerms, Waking
from agentpause_client.execution.edits import Edit
from agentpause_client.execution.obligations import Obligation, as_json, from_json
from agentpause_client.execution.state import Execution
from agentpause_client.steps import taking

P = ParamSpec("P")
T = TypeVar("T")
FAN_OUT = 32


class _Run:
    def __init__(self, execution: Execution) -> None:
        self._execution = execution

    @property
    def id(self) -> str:
        return self._execution.id

    @property
    def key(self) -> str:
        return str(self._execution.record["key"])

    @property
    def plan(self) -> list[Any]:
        """As last declared, checkpointed or edited."""
        self._execution.unread.discard("plan")
        return list(deepcopy(self._execution.record["plan"]))

    @property
    def context(self) -> dict[str, Any]:
        """As last declared, checkpointed or edited."""
        self._execution.unread.discard("context")
        return dict(deepcopy(self._execution.record["context"]))

    @property
    def instructions(self) -> list[str]:
        """What people have told the run, oldest first."""
        self._execution.unread.discard("instruction")
        return list(self._execution.record["instructions"])

    @property
    def edits(self) -> list[Edit]:
        """Who changed what and why, oldest first."""
        self._execution.unread.clear()
        return deepcopy(edits.all_edits(self._execution))

    @property
    def obligations(self) -> list[Obligation]:
        """Those still open, as last checkpointed or slept on."""
        return from_json(self._execution.record["obligations"])

    def set_result(self, result: Any) -> None:
        """What a block's run completes with. A task returns its result instead."""
        if self._execution.is_task:
            raise UsageError("run.set_result() is for `with agent.run(...)`. In a task, return the result.")
        self._execution.result = result


class Run(_Run):
    def memo(self, key: str, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Call a function that has no effects once, and give every replay the same value."""
        value: T = run_blocking(memos.memo(self._execution, BLOCKING, key, function, args, kwargs))
        return value

    def checkpoint(
        self,
        key: str,
        *,
        plan: list[Any] | None = None,
        context: dict[str, Any] | None = None,
        next: Any = None,
        obligations: Sequence[Obligation] | None = None,
    ) -> None:
        """Show people where the run stands, and all that it still owes. A key used before changes nothing."""
        fields = {"plan": plan, "context": context, "next": next, "obligations": as_json(obligations)}
        run_blocking(memos.checkpoint(self._execution, BLOCKING, key, fields))

    def ask(self, prompt: str, *, schema: Any = None, key: str | None = None) -> Any:
        """A person's answer, which fits the JSON Schema if one is given."""
        return run_blocking(taking.ask(self._execution, BLOCKING, prompt, schema, key))

    def sleep(self, key: str, **terms: Unpack[SleepTerms]) -> Waking:
        """Raise `Dormant`, or block under `wait=`, until the sleep is over. The first call fixes its terms."""
        return run_blocking(dormancy.sleep(self._execution, BLOCKING, key, terms))

    def gather(self, *branches: Callable[[], T], limit: int = FAN_OUT) -> list[T]:
        """Call each in a thread of this run, and return the results in order."""
        if not all(map(callable, branches)):
            raise UsageError("In a sync run, run.gather() takes functions, as in run.gather(lambda: tool(...)).")
        return run_blocking(fanout.gather(BLOCKING, [partial(_call, branch) for branch in branches], limit))


class AsyncRun(_Run):
    @overload
    async def memo(self, key: str, function: Callable[P, Awaitable[T]], /, *args: P.args, **kwargs: P.kwargs) -> T: ...
    @overload
    async def memo(self, key: str, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T: ...
    @awaiting.expected
    async def memo(self, key: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call a function that has no effects once, and give every replay the same value."""
        return await memos.memo(self._execution, ASYNCIO, key, function, args, kwargs)

    @awaiting.expected
    async def checkpoint(
        self,
        key: str,
        *,
        plan: list[Any] | None = None,
        context: dict[str, Any] | None = None,
        next: Any = None,
        obligations: Sequence[Obligation] | None = None,
    ) -> None:
        """Show people where the run stands, and all that it still owes. A key used before changes nothing."""
        fields = {"plan": plan, "context": context, "next": next, "obligations": as_json(obligations)}
        await memos.checkpoint(self._execution, ASYNCIO, key, fields)

    @awaiting.expected
    async def ask(self, prompt: str, *, schema: Any = None, key: str | None = None) -> Any:
        """A person's answer, which fits the JSON Schema if one is given."""
        return await taking.ask(self._execution, ASYNCIO, prompt, schema, key)

    @awaiting.expected
    async def sleep(self, key: str, **terms: Unpack[SleepTerms]) -> Waking:
        """Raise `Dormant`, or block under `wait=`, until the sleep is over. The first call fixes its terms."""
        return await dormancy.sleep(self._execution, ASYNCIO, key, terms)

    async def gather(self, *branches: Awaitable[T], limit: int = FAN_OUT) -> list[T]:
        """Await them side by side, and return the results in order."""
        if not all(map(inspect.isawaitable, branches)):
            raise UsageError(
                "In an async run, run.gather() takes awaitables, as in run.gather(tool(...)). "
                "For a sync tool, pass asyncio.to_thread(tool, ...)."
            )
        return await fanout.gather(ASYNCIO, [partial(_await, branch) for branch in branches], limit)


async def _call(branch: Callable[[], Any], driver: Driver) -> Any:
    return await driver.call(branch)


async def _await(branch: Awaitable[Any], driver: Driver) -> Any:
    return await branch
