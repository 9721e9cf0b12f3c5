"""A function's arguments as one JSON object, and back."""

import inspect
import reprlib
from collections.abc import Callable
from functools import partial
from inspect import Parameter
from typing import Any

from agentpause_client.errors import UsageError
from agentpause_client.steps.invocations import Invocation
from agentpause_client.values import Json


def name_of(function: Callable[..., Any], decorator: str) -> str:
    if not (callable(function) and hasattr(function, "__name__")):
        raise UsageError(
            f"@agent.{decorator} takes a function or a bound method, and not {reprlib.repr(function)}. "
            f'Options go by name, as in @agent.{decorator}(name="refund").'
        )
    return function.__name__


def is_async(function: Callable[..., Any]) -> bool:
    """Also under a decorator that is not async itself, and so hands the coroutine on."""
    return inspect.iscoroutinefunction(inspect.unwrap(function, stop=inspect.iscoroutinefunction))


class Parameters:
    """`skip` leading parameters are supplied by the client, and not stored."""

    def __init__(self, function: Callable[..., Any], skip: int = 0) -> None:
        self._function = function
        self._skip = skip
        parameters = list(inspect.signature(function).parameters.values())
        if any(parameter.kind is Parameter.VAR_POSITIONAL for parameter in parameters):
            raise UsageError(f"{function.__name__} takes *args, but people and policies need arguments with names.")
        if inspect.isgeneratorfunction(function) or _hands_on_async_generator(function):
            raise UsageError(f"{function.__name__} is a generator, whose body would run after its step. Return a list.")
        if len(parameters) < skip:
            raise UsageError(f"{function.__name__} must take the run as its first parameter.")
        self._signature = inspect.Signature(parameters[skip:])
        self._positional = [p.name for p in parameters[skip:] if p.kind is Parameter.POSITIONAL_ONLY]
        self._rest = next((p.name for p in parameters if p.kind is Parameter.VAR_KEYWORD), None)
        self.names = [name for name in self._signature.parameters if name != self._rest]
        self._in_order = [p.name for p in parameters[skip:] if p.kind <= Parameter.POSITIONAL_OR_KEYWORD]

    def by_name(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """Defaults are included, so that whoever approves sees all that will run."""
        if not kwargs and len(args) == len(self._in_order) == len(self.names):
            return dict(zip(self.names, args, strict=True))
        try:
            bound = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            hint = " Its first parameter is the run, which the client passes." if self._skip else ""
            raise TypeError(f"{self._function.__name__}({', '.join(self.names)}): {error}.{hint}") from None
        bound.apply_defaults()
        named = dict(bound.arguments)
        rest = named.pop(self._rest) if self._rest else {}
        return {**named, **rest}

    def invocation(self, args: tuple[Any, ...], kwargs: dict[str, Any], shown: Json) -> Invocation:
        """`shown` is what `by_name` gave, as it is stored."""
        given = {*self._in_order[: len(args)], *kwargs}
        return Invocation(shown, frozenset(self.names).difference(given), self._rest is not None)

    def without_removed(self, named: Json) -> Json:
        """For arguments stored before a deploy. A parameter that they lack could be one of them, renamed."""
        if self._rest or not named.keys() >= set(self.names):
            return named
        return {name: value for name, value in named.items() if name in self.names}

    def call(self, named: Json, *leading: Any) -> Callable[[], Any]:
        """Raises TypeError, before anything runs, if the arguments do not fit."""
        args = [named[name] for name in self._positional if name in named]
        kwargs = {name: value for name, value in named.items() if name not in self._positional}
        self._signature.bind(*args, **kwargs)
        return partial(self._function, *leading, *args, **kwargs)


def _hands_on_async_generator(function: Callable[..., Any]) -> bool:
    return inspect.isasyncgenfunction(inspect.unwrap(function, stop=inspect.iscoroutinefunction))
