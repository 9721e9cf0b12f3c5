"""Tasks: functions that any process can replay, because the portal has their name and input."""

import copy
import functools
import inspect
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, Unpack, overload

from agentpause_client import keys
from agentpause_client.drivers import ASYNCIO, BLOCKING, Driver, run_blocking
from agentpause_client.errors import UsageError
from agentpause_client.execution import awaiting
from agentpause_client.execution.runtime import Runtime
from agentpause_client.execution.state import Wait
from agentpause_client.lifecycle import declarations, resuming
from agentpause_client.lifecycle.declarations import Declaration
from agentpause_client.lifecycle.opening import opened
from agentpause_client.lifecycle.resuming import TaskBody
from agentpause_client.runs import AsyncRun, Run
from agentpause_client.steps.parameters import is_async, name_of
from agentpause_client.values import round_trip

P = ParamSpec("P")
T = TypeVar("T")


class _Task(Generic[P, T]):
    def __init__(
        self, runtime: Runtime, function: Callable[..., Any], name: str, key: str | None, declared: Declaration
    ) -> None:
        functools.update_wrapper(self, function, assigned=("__module__", "__name__", "__doc__"), updated=())  # type: ignore[arg-type]
        self.name = name
        self._runtime = runtime
        self._body = TaskBody(function)
        self._key_template = key
        self._declared = declared
        self._summary = (inspect.getdoc(function) or name).partition("\n")[0]
        self._key: str | None = None
        self._wait: Wait | None = None
        self._overrides: Declaration = {}
        declarations.check(declared)
        for template in (key or "", declared.get("intent", "")):
            keys.check_template(template, self._body.parameters.names, name)

    def options(self, *, key: str | None = None, wait: Wait | None = None, **declared: Unpack[Declaration]) -> Self:
        """This task for one run. Calling the result is `start` with the arguments type-checked."""
        declarations.check(declared)
        task = copy.copy(self)
        task._key = self._key if key is None else keys.checked(key)
        task._wait = self._wait if wait is None else wait
        task._overrides = {**self._overrides, **declared}
        return task

    def _for_start(self, key: str | None, wait: Wait | None, given_in_order: int) -> Self:
        unfilled = self._body.parameters.names[given_in_order:]
        for name, value in {"key": key, "wait": wait}.items():
            if value is not None and name in unfilled:
                raise UsageError(
                    f"{name}= could be meant for start() or for the parameter of {self.name}. "
                    f"Write {self.name}.options({name}=...)(...) or {self.name}({name}=...)."
                )
        return self.options(key=key, wait=wait)

    async def _start(self, driver: Driver, args: tuple[Any, ...], kwargs: dict[str, Any]) -> T:
        named = round_trip(self._body.parameters.by_name(args, kwargs), f"An argument of {self.name}")
        intent = keys.fill(self._declared.get("intent", ""), named) or self._summary
        declared = declarations.as_json({**self._declared, "intent": intent, **self._overrides}, self._runtime)
        key = self._key or (keys.checked(keys.fill(self._key_template, named)) if self._key_template else None)
        body = {**declared, "task": self.name, "input": named}
        call = self._body.parameters.invocation(args, kwargs, named)
        async with opened(self._runtime, driver, key, body, self._wait, call) as (setting, record):
            result: T = await resuming.execute(setting, record, self._body, driver)
            return result


class Task(_Task[P, T]):
    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return run_blocking(self._start(BLOCKING, args, kwargs))

    def start(self, /, *args: Any, key: str | None = None, wait: Wait | None = None, **kwargs: Any) -> T:
        """Open the run with this key, or go on with it, and return its result. Inside a run, it is a child."""
        return self._for_start(key, wait, len(args))(*args, **kwargs)


class AsyncTask(_Task[P, T]):
    @awaiting.expected
    async def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._start(ASYNCIO, args, kwargs)

    @awaiting.expected
    async def start(self, /, *args: Any, key: str | None = None, wait: Wait | None = None, **kwargs: Any) -> T:
        """Open the run with this key, or go on with it, and return its result. Inside a run, it is a child."""
        return await self._for_start(key, wait, len(args))(*args, **kwargs)


class TaskDecorator:
    def __init__(
        self, runtime: Runtime, tasks: dict[str, TaskBody], name: str | None, key: str | None, declared: Declaration
    ) -> None:
        self._runtime = runtime
        self._tasks = tasks
        self._name = name
        self._key = key
        self._declared = declared

    @overload
    def __call__(self, function: Callable[Concatenate[AsyncRun, P], Coroutine[Any, Any, T]]) -> AsyncTask[P, T]: ...
    @overload
    def __call__(self, function: Callable[Concatenate[Run, P], T]) -> Task[P, T]: ...
    def __call__(self, function: Callable[..., Any]) -> Any:
        own_name = name_of(function, "task")
        name = self._name or own_name
        if name in self._tasks:
            raise UsageError(f"This Agent already has a task named {name!r}. Give one of them name=.")
        kind = AsyncTask if is_async(function) else Task
        task: _Task[Any, Any] = kind(self._runtime, function, name, self._key, self._declared)
        self._tasks[name] = task._body
        return task
