"""Pydantic AI: a hold becomes a deferred tool request."""

import json
from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from dataclasses import replace
from datetime import UTC
from typing import Any, Unpack

from agentpause_client.adapters.core import (
    PAUSES,
    Answer,
    Call,
    Failed,
    Governor,
    Observer,
    Options,
    bad_steer,
    defaults_for,
    guard,
    needs_extra,
    pause_details,
    prompt_mark,
)
from agentpause_client.drivers import ASYNCIO
from agentpause_client.errors import UsageError
from agentpause_client.values import Json

with needs_extra("pydantic-ai"):
    from pydantic import ConfigDict, TypeAdapter, ValidationError
    from pydantic_ai import ApprovalRequired, CallDeferred, ModelRetry, RunContext, ToolDefinition, ToolReturn
    from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering, WrapToolExecuteHandler
    from pydantic_ai.exceptions import (
        SkipToolExecution,
        ToolFailed,
        ToolFailedError,
        ToolRetriesExceeded,
        ToolRetryError,
    )
    from pydantic_ai.messages import ModelResponse, ToolCallPart, ToolReturnContent, UserPromptPart
    from pydantic_ai.tool_manager import ToolManager, ValidatedToolCall

__all__ = ["AgentPause"]
_NO_EFFECT = (ModelRetry, ToolFailed, ToolRetryError, ToolFailedError, ToolRetriesExceeded)
_NOT_RUN = object()
_HOW_TO_RESUME = (
    "To go on, run the agent with these messages, and with these requests approved. "
    "To block instead, pass wait=True to AgentPause."
)
_RETURNED: TypeAdapter[Any] = TypeAdapter(
    ToolReturnContent, config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
)
_WITH_CONTENT = "agentpause:tool_return"
# Set while a governed tool runs: the names of the agents that it may run without the portal.
_UNGOVERNED: ContextVar[frozenset[str] | None] = ContextVar("agentpause_ungoverned", default=None)


class AgentPause(AbstractCapability[Any]):
    """A capability that puts every tool call to the portal. Add DeferredToolRequests to the agent's output_type.

    `ungoverned` names the agents that its tools may run although those have tools, and not this capability.
    """

    def __init__(self, *, ungoverned: Sequence[str] = (), **options: Unpack[Options]) -> None:
        self._ungoverned = frozenset([ungoverned] if isinstance(ungoverned, str) else ungoverned)
        self._governor = Governor(options)
        self._observer = Observer(self._governor)

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="innermost")

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: WrapToolExecuteHandler,
    ) -> Any:
        self._governor.check_tools(
            {name: known.parameters_json_schema.get("properties", ()) for name, known in ctx.tools.items()}
        )
        proposed = _call(ctx, call, tool_def)
        if await self._observer.is_on(ASYNCIO) and (
            ran := await self._observer.run(ASYNCIO, proposed, lambda: handler(args), _stored)
        ):
            return ran[0]
        attempt = _Attempt(ctx, call, handler)
        token = _UNGOVERNED.set(self._ungoverned)
        try:
            answer = await self._governor.perform(ASYNCIO, proposed, attempt.run, (ApprovalRequired, SkipToolExecution))
        except PAUSES as stop:
            raise ApprovalRequired({"agentpause": pause_details(stop, _HOW_TO_RESUME)}) from None
        finally:
            _UNGOVERNED.reset(token)
        return attempt.reply_with(answer)


@guard(ToolManager, "execute_tool_call")
async def _unless_ungoverned(
    execute: Callable[..., Awaitable[Any]], manager: ToolManager[Any], validated: ValidatedToolCall[Any], **options: Any
) -> Any:
    """A subagent is only a name in a tool's body, so this is the first that can be known of it."""
    allowed, name = _UNGOVERNED.get(), validated.ctx.agent and validated.ctx.agent.name
    if allowed is not None and name not in allowed:
        capabilities: list[object] = []
        if manager.root_capability:
            manager.root_capability.apply(capabilities.append)
        if not any(isinstance(capability, AgentPause) for capability in capabilities):
            raise UsageError(
                f"The subagent {name} would call {validated.call.tool_name} without the portal. Give it the "
                f"capability too, or accept that with AgentPause(ungoverned=[{name!r}])."
            )
    return await execute(manager, validated, **options)


class _Attempt:
    def __init__(self, ctx: RunContext[Any], call: ToolCallPart, handler: WrapToolExecuteHandler) -> None:
        self._ctx, self._call = ctx, call
        self._handler = handler
        self._returned: Any = _NOT_RUN
        self._signal: Exception | None = None  # what the tool raised for the framework to act on

    async def run(self, args: Json) -> Any:
        self._signal = None
        validated = await self._validate(args)
        try:
            self._returned = returned = await self._handler(validated)
        except CallDeferred as deferral:
            self._signal = deferral
            return "The work was handed over, and its result comes later."
        except _NO_EFFECT as refusal:
            if _was_cut_off(refusal):
                raise
            self._signal = refusal
            raise Failed(str(refusal)) from refusal
        return _stored(returned)

    def reply_with(self, answer: Answer) -> Any:
        if self._signal:
            raise self._signal
        if not answer.ran:
            raise ToolFailed(answer.text)
        returned = _replayed(answer.result) if self._returned is _NOT_RUN else self._returned
        if not answer.note:
            return returned
        if isinstance(returned, ToolReturn):
            return replace(returned, return_value=[returned.return_value, answer.note])
        return [returned, answer.note]

    async def _validate(self, granted: Json) -> Json:
        """Afresh, since what the framework validated came before the grant, and cannot be turned back into JSON."""
        args = json.dumps(granted) if isinstance(self._call.args, str) else granted
        assert self._ctx.tool_manager, "a tool is executed by one"
        try:
            validated = await self._ctx.tool_manager.validate_tool_call(
                replace(self._call, args=args),
                approved=True,
                metadata=self._ctx.tool_call_metadata,
                wrap_validation_errors=False,
            )
        except (ValidationError, ModelRetry, ToolFailed) as error:
            raise bad_steer(error) from error
        return validated.validated_args or {}


def _was_cut_off(error: BaseException | None) -> bool:
    """The framework turns a timeout or a broken MCP exchange into a ModelRetry, though the tool may have acted."""
    if error is None:
        return False
    # By name, since the MCP package is optional, and its releases spell this in two ways.
    if isinstance(error, TimeoutError) or any(kind.__name__.lower() == "mcperror" for kind in type(error).__mro__):
        return True
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    return any(map(_was_cut_off, [*members, error.__cause__ or error.__context__]))


def _call(ctx: RunContext[Any], call: ToolCallPart, tool: ToolDefinition) -> Call:
    if not ctx.conversation_id:
        raise UsageError("The run has no conversation_id. Pass one to agent.run().")
    prompts = [part.content for message in ctx.messages for part in message.parts if isinstance(part, UserPromptPart)]
    pieces = (piece for prompt in prompts for piece in ([prompt] if isinstance(prompt, str) else prompt))
    texts = [piece for piece in pieces if isinstance(piece, str)]
    reply = next((message for message in reversed(ctx.messages) if isinstance(message, ModelResponse)), None)
    mark = _mark(reply)
    return Call(
        conversation=ctx.conversation_id,
        id=call.tool_call_id,
        mark=mark,
        is_ambiguous=mark is None,
        tool=call.tool_name,
        args=call.args_as_dict(),
        defaults=defaults_for(call.args_as_dict(), tool.parameters_json_schema),
        schema=tool.parameters_json_schema,
        read_only=((tool.metadata or {}).get("annotations") or {}).get("readOnlyHint") is True,
        intent=next(iter(texts), None),
        prompt=prompt_mark(texts),
        reason=reply.text if reply else None,
        turn=mark or (reply.tool_calls[0].tool_call_id if reply and reply.tool_calls else None),
        ask=tool.kind == "unapproved",
    )


def _mark(reply: ModelResponse | None) -> str | None:
    """When it came, as exactly as most stores keep that. A reply rebuilt from a UI's messages names no model."""
    if not (reply and reply.model_name):
        return None
    moment = reply.timestamp if reply.timestamp.tzinfo else reply.timestamp.replace(tzinfo=UTC)
    return moment.astimezone(UTC).isoformat(timespec="milliseconds")


def _stored(returned: Any) -> Any:
    """As the framework keeps it in its messages, from which it makes files again."""
    if isinstance(returned, ToolReturn):
        returned = (
            {_WITH_CONTENT: [returned.return_value, returned.content]} if returned.content else returned.return_value
        )
    try:
        return json.loads(_RETURNED.dump_json(returned, by_alias=True, fallback=str))
    except ValueError:  # such as a lone surrogate
        return returned


def _replayed(stored: Any) -> Any:
    try:
        returned = _RETURNED.validate_json(json.dumps(stored))
    except (ValueError, TypeError):
        return stored
    if isinstance(returned, dict) and _WITH_CONTENT in returned:
        value, content = returned[_WITH_CONTENT]
        return ToolReturn(value, content=content)
    return returned
