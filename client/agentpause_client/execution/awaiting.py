"""Async calls that the user's code makes and never awaits. They take no step, so the run must not complete."""

import functools
import inspect
from collections.abc import Callable, Coroutine
from types import MethodType
from typing import Any, ParamSpec, TypeVar

from agentpause_client.errors import UsageError
from agentpause_client.execution import scope
from agentpause_client.execution.state import Execution

P = ParamSpec("P")
T = TypeVar("T")
_TIDY_AT = 1000
_OF_A_FUNCTION = ("__code__", "__defaults__", "__kwdefaults__")


def expected(method: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    """For an async method of a tool, a task or a run."""
    return _Expected(method)


class _Expected:
    """No plain function, since `inspect.iscoroutinefunction` must go on saying yes. It reads `__code__`."""

    def __init__(self, method: Callable[..., Coroutine[Any, Any, Any]]) -> None:
        self._method = method
        functools.update_wrapper(self, method, (*functools.WRAPPER_ASSIGNMENTS, *_OF_A_FUNCTION))

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self._method if instance is None else MethodType(self, instance)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Coroutine[Any, Any, Any]:
        coroutine = self._method(*args, **kwargs)
        if isinstance(execution := scope.place(), Execution):
            if len(execution.coroutines) % _TIDY_AT == _TIDY_AT - 1:
                execution.coroutines = _not_begun(execution)
            execution.coroutines[coroutine] = getattr(args[0], "name", None) or f"run.{self._method.__name__}"
        return coroutine


def require_all_begun(execution: Execution) -> None:
    if names := sorted(set(_not_begun(execution).values())):
        raise UsageError(
            f"{', '.join(names)} was called and never awaited, so it did not run. "
            "Await it, in an `async def` task or under `async with`."
        )


def _not_begun(execution: Execution) -> dict[Coroutine[Any, Any, Any], str]:
    made = execution.coroutines.copy().items()
    return {coroutine: name for coroutine, name in made if inspect.getcoroutinestate(coroutine) == inspect.CORO_CREATED}
