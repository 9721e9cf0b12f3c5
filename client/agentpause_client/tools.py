"""Tools: functions with effects, which run only when the portal says so."""

import copy
import functools
import inspect
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Literal, ParamSpec, Self, TypedDict, TypeVar, overload

from agentpause_client import keys, scope, steps
from agentpause_client.arguments import Parameters
from agentpause_client.digests import Secrets
from agentpause_client.drivers import ASYNCIO, BLOCKING, Driver, run_blocking
from agentpause_client.errors import Denied, StepFailed, UsageError
from agentpause_client.gate import Proposal
from agentpause_client.link import Link, UndoHandler
from agentpause_client.outcomes import Outcome
from agentpause_client.steps import Effect
from agentpause_client.values import round_trip

P = ParamSpec("P")
T = TypeVar("T")
Handler = TypeVar("Handler", bound=Callable[[Any, Any], Any])


class ToolOptions(TypedDict, total=False):
    name: str
    key: str
    once: Literal["agent"]
    retry_safe: bool
    ask: bool
    fails_on: type[Exception] | Sequence[type[Exception]]
    secret: str | Sequence[str]
    lease: int


@dataclass(frozen=True)
class _CallOptions:
    key: str | None = None
    call_id: str | None = None
    reason: str | None = None
    retry: str | None = None


class _Tool(Generic[P, T]):
    def __init__(self, link: Link, function: Callable[..., Any], options: ToolOptions) -> None:
        functools.update_wrapper(self, function, updated=())  # type: ignore[arg-type]
        self.name: str = options.get("name") or function.__name__
        self._link = link
        self._options = options
        self._parameters = Parameters(function)
        fails_on, secret = options.get("fails_on", ()), options.get("secret", ())
        self._fails_on = (fails_on,) if isinstance(fails_on, type) else tuple(fails_on)
        self._secret = (secret,) if isinstance(secret, str) else tuple(secret)
        self._call = _CallOptions()
        self._undo_tools: list[str] = []  # a list, so that the copies that `options` makes share it
        self._check()

    def options(
        self,
        *,
        key: str | None = None,
        call_id: str | None = None,
        reason: str | None = None,
        retry: StepFailed | Denied | None = None,
    ) -> Self:
        """This tool for one call: with its own `key`, a model's `call_id`, a `reason` for people, or as a `retry`."""
        given = {"key": key, "call_id": call_id, "reason": reason}
        if retry:
            # A step borrowed through `once` has no attempt in this run, and the portal ignores one it does not know.
            given.update(key=retry.key, retry=retry.attempt or "none")
        tool = copy.copy(self)
        tool._call = replace(self._call, **{name: value for name, value in given.items() if value})
        return tool

    def undo(self, handler: Handler) -> Handler:
        """Register `handler(args, result)` to reverse this tool. Its name must be among the agent's tools."""
        if self._undo_tools or handler.__name__ in self._link.undo_handlers:
            raise UsageError(f"A tool has one undo handler, with a name of its own. {handler.__name__} is a second.")
        self._link.undo_handlers[handler.__name__] = UndoHandler(handler, self._fails_on, self._options.get("lease"))
        self._undo_tools.append(handler.__name__)
        return handler

    async def _take(self, driver: Driver, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Outcome[T]:
        execution = scope.current_run(f"The tool {self.name}")
        if execution.link is not self._link:
            raise UsageError(f"The tool {self.name} belongs to another Agent than this run. Call it in a child run.")
        named = self._parameters.by_name(args, kwargs)
        secrets = Secrets({name: named[name] for name in self._secret}, self._link.digest_key)
        shown = round_trip({**named, **secrets.digests}, f"An argument of {self.name}")
        proposal = Proposal(
            key=keys.fit(self._key(shown)),
            tool=self.name,
            args=shown,
            reason=self._call.reason,
            ask=self._options.get("ask", False),
            retry_safe=self._options.get("retry_safe", False),
            once=self._options.get("once"),
            lease_seconds=self._options.get("lease"),
            retry=self._call.retry,
        )
        effect = Effect(
            prepare=lambda granted: self._parameters.call(secrets.restore(granted)),
            fails_on=self._fails_on,
            undo_tool=next(iter(self._undo_tools), None),
            redact=secrets.redact,
        )
        return await steps.take(execution, driver, proposal, effect)

    def _key(self, args: dict[str, Any]) -> str:
        if self._call.key:
            return self._call.key
        if "key" in self._options:
            return keys.fill(self._options["key"], args)
        return self._call.call_id or keys.derived(self.name, args)

    def _check(self) -> None:
        if unknown := self._options.keys() - ToolOptions.__optional_keys__:
            known = ", ".join(sorted(ToolOptions.__optional_keys__))
            raise UsageError(f"A tool has no option {', '.join(sorted(unknown))}. It has {known}.")
        if self._options.get("once") not in (None, "agent"):
            raise UsageError('once= takes "agent". Within one run, every step is once already.')
        if unknown := set(self._secret) - set(self._parameters.names):
            raise UsageError(f"secret= names {', '.join(sorted(unknown))}, which is not a parameter of {self.name}.")
        keys.check_template(self._options.get("key", ""), self._parameters.names, self.name)


class Tool(_Tool[P, T]):
    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self.outcome(*args, **kwargs).result

    def outcome(self, /, *args: P.args, **kwargs: P.kwargs) -> Outcome[T]:
        """Call the tool, and learn also whether a person steered it."""
        return run_blocking(self._take(BLOCKING, args, kwargs))


class AsyncTool(_Tool[P, T]):
    async def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return (await self.outcome(*args, **kwargs)).result

    async def outcome(self, /, *args: P.args, **kwargs: P.kwargs) -> Outcome[T]:
        """Call the tool, and learn also whether a person steered it."""
        return await self._take(ASYNCIO, args, kwargs)


class ToolDecorator:
    def __init__(self, link: Link, options: ToolOptions) -> None:
        self._link = link
        self._options = options

    @overload
    def __call__(self, function: Callable[P, Coroutine[Any, Any, T]]) -> AsyncTool[P, T]: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, function: Callable[P, T]) -> Tool[P, T]: ...
    def __call__(self, function: Callable[..., Any]) -> Any:
        return (AsyncTool if inspect.iscoroutinefunction(function) else Tool)(self._link, function, self._options)
