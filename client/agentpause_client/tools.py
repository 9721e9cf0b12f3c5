"""Tools: functions with effects, which run only when the portal says so."""

import copy
import functools
import inspect
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, replace
from typing import Any, Generic, ParamSpec, Self, TypeVar, overload

from agentpause_client import keys
from agentpause_client.drivers import ASYNCIO, BLOCKING, Flow, in_event_loop, run_blocking
from agentpause_client.errors import Denied, StepFailed, UsageError
from agentpause_client.execution import awaiting, scope
from agentpause_client.execution.runtime import Runtime, UndoHandler
from agentpause_client.steps import matching, taking
from agentpause_client.steps.outcomes import Outcome, outcome_of_done
from agentpause_client.steps.parameters import Parameters, is_async, name_of
from agentpause_client.steps.taking import Effect
from agentpause_client.steps.terms import Terms, ToolOptions

P = ParamSpec("P")
T = TypeVar("T")
Handler = TypeVar("Handler", bound=Callable[[Any, Any], Any])


@dataclass(frozen=True)
class _CallOptions:
    key: str | None = None
    call_id: str | None = None
    reason: str | None = None
    retry: str | None = None


class _Tool(Generic[P, T]):
    def __init__(self, runtime: Runtime, function: Callable[..., Any], options: ToolOptions) -> None:
        self._terms = Terms(name_of(function, "tool"), options)
        functools.update_wrapper(self, function, updated=())  # type: ignore[arg-type]
        self.name: str = self._terms.name
        self._runtime = runtime
        self._parameters = Parameters(function)
        self._call = _CallOptions()
        self._undo_tools: list[str] = []  # a list, so that the copies that `options` makes share it
        self._terms.check(self._parameters.names)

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
        if self._undo_tools or handler.__name__ in self._runtime.undo_handlers:
            raise UsageError(f"A tool has one undo handler, with a name of its own. {handler.__name__} is a second.")
        terms = self._terms
        self._runtime.undo_handlers[handler.__name__] = UndoHandler(
            handler, terms.fails_on, terms.options.get("lease_seconds")
        )
        self._undo_tools.append(handler.__name__)
        return handler

    def _take(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Outcome[T]:
        begun = self._begin(args, kwargs)
        return begun if isinstance(begun, Outcome) else run_blocking(begun(BLOCKING))

    async def _take_async(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Outcome[T]:
        begun = self._begin(args, kwargs)
        return begun if isinstance(begun, Outcome) else await begun(ASYNCIO)

    def _begin(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Outcome[T] | Flow[Outcome[T]]:
        """The outcome, if the journal has it, or else the way to one."""
        execution, call = scope.current_run(f"The tool {self.name}"), self._call
        if execution.runtime is not self._runtime:
            raise UsageError(f"The tool {self.name} belongs to another Agent than this run. Call it in a child run.")
        named = self._parameters.by_name(args, kwargs)
        key, shown, secrets = self._terms.identify(named, self._runtime.digest_key, call.key, call.call_id)
        if not call.retry and (step := matching.done_before(execution, key, self.name, shown)):
            return outcome_of_done(
                key, shown, {**step, "result": secrets.reveal(step["result"])} if secrets.digests else step
            )
        proposal = self._terms.proposal(key, shown, call.reason, call.retry)
        invocation = self._parameters.invocation(args, kwargs, shown)
        if proposal.once:  # another run may have the step, from before a deploy
            earlier = [keys.derived(self.name, form) for form in invocation.earlier_forms() if keys.is_derived(key)]
            proposal = replace(proposal, defaulted=sorted(invocation.defaulted) or None, earlier_keys=earlier or None)
        effect = Effect(
            prepare=lambda granted: self._parameters.call(secrets.restore(granted)),
            fails_on=self._terms.fails_on,
            undo_tool=next(iter(self._undo_tools), None),
            secrets=secrets,
        )
        return lambda driver: taking.take_call(execution, driver, proposal, effect, invocation)


class Tool(_Tool[P, T]):
    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self.outcome(*args, **kwargs).result

    def outcome(self, /, *args: P.args, **kwargs: P.kwargs) -> Outcome[T]:
        """Call the tool, and learn also whether a person steered it."""
        return self._take(args, kwargs)


class AsyncTool(_Tool[P, T]):
    @awaiting.expected
    async def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return (await self._take_async(args, kwargs)).result

    @awaiting.expected
    async def outcome(self, /, *args: P.args, **kwargs: P.kwargs) -> Outcome[T]:
        """Call the tool, and learn also whether a person steered it."""
        return await self._take_async(args, kwargs)


class _DecoratedAsyncTool(AsyncTool[P, T]):
    """An `async def` under a plain decorator, which may hand its coroutine on, or run it. The caller knows which."""

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> Any:
        return super().__call__(*args, **kwargs) if in_event_loop() else self._take(args, kwargs).result

    def outcome(self, /, *args: P.args, **kwargs: P.kwargs) -> Any:
        return super().outcome(*args, **kwargs) if in_event_loop() else self._take(args, kwargs)


class ToolDecorator:
    def __init__(self, runtime: Runtime, options: ToolOptions) -> None:
        self._runtime = runtime
        self._options = options

    @overload
    def __call__(self, function: Callable[P, Coroutine[Any, Any, T]]) -> AsyncTool[P, T]: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, function: Callable[P, T]) -> Tool[P, T]: ...
    def __call__(self, function: Callable[..., Any]) -> Any:
        kind = (
            AsyncTool if inspect.iscoroutinefunction(function) else _DecoratedAsyncTool if is_async(function) else Tool
        )
        return kind(self._runtime, function, self._options)
