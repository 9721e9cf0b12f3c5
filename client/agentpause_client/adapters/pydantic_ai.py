"""Pydantic AI: a hold becomes a deferred tool request."""

import json
from dataclasses import replace
from datetime import UTC
from typing import Any, Unpack

from agentpause_client.adapters.core import (
    PAUSES,
    Answer,
    Call,
    Failed,
    Governor,
    Options,
    bad_steer,
    needs_extra,
    pause_details,
    with_defaults,
)
from agentpause_client.drivers import ASYNCIO
from agentpause_client.errors import UsageError
from agentpause_client.values import Json

with needs_extra("pydantic-ai"):
    from pydantic import ValidationError
    from pydantic_ai import ApprovalRequired, CallDeferred, ModelRetry, RunContext, ToolDefinition, ToolReturn
    from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering, WrapToolExecuteHandler
    from pydantic_ai.exceptions import (
        SkipToolExecution,
        ToolFailed,
        ToolFailedError,
        ToolRetriesExceeded,
        ToolRetryError,
    )
    from pydantic_ai.messages import ModelResponse, ToolCallPart, UserPromptPart
    from pydantic_core import to_jsonable_python

__all__ = ["AgentPause"]
_NO_EFFECT = (ModelRetry, ToolFailed, ToolRetryError, ToolFailedError, ToolRetriesExceeded)
_NOT_RUN = object()


class AgentPause(AbstractCapability[Any]):
    """A capability that puts every tool call to the portal. Add DeferredToolRequests to the agent's output_type."""

    def __init__(self, **options: Unpack[Options]) -> None:
        self._governor = Governor(options)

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
        attempt = _Attempt(ctx, call, handler)
        try:
            answer = await self._governor.perform(ASYNCIO, proposed, attempt.run, (ApprovalRequired, SkipToolExecution))
        except PAUSES as stop:
            raise ApprovalRequired({"agentpause": pause_details(stop)}) from None
        return attempt.reply_with(answer)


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
        return _as_json(returned.return_value if isinstance(returned, ToolReturn) else returned)

    def reply_with(self, answer: Answer) -> Any:
        if self._signal:
            raise self._signal
        if not answer.ran:
            raise ToolFailed(answer.text)
        returned = answer.result if self._returned is _NOT_RUN else self._returned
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
    prompts = (part.content for message in ctx.messages for part in message.parts if isinstance(part, UserPromptPart))
    texts = (piece for prompt in prompts for piece in ([prompt] if isinstance(prompt, str) else prompt))
    reply = next((message for message in reversed(ctx.messages) if isinstance(message, ModelResponse)), None)
    mark = _mark(reply)
    return Call(
        conversation=ctx.conversation_id,
        id=call.tool_call_id,
        mark=mark,
        is_ambiguous=mark is None,
        tool=call.tool_name,
        args=with_defaults(call.args_as_dict(), tool.parameters_json_schema),
        schema=tool.parameters_json_schema,
        intent=next((text for text in texts if isinstance(text, str)), None),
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


def _as_json(value: Any) -> Any:
    return to_jsonable_python(value, bytes_mode="base64", fallback=str)
