"""LangChain agents and LangGraph's ToolNode: a hold becomes an interrupt."""

import re
import uuid
from collections.abc import Awaitable, Callable
from typing import Any, Unpack, cast

from agentpause_client.adapters.core import (
    PAUSES,
    Answer,
    Call,
    Failed,
    Governor,
    Observer,
    Options,
    answers,
    bad_steer,
    defaults_for,
    guard,
    needs_extra,
    pause_details,
    prompt_mark,
)
from agentpause_client.drivers import ASYNCIO, BLOCKING, Driver, run_blocking
from agentpause_client.errors import UsageError
from agentpause_client.values import Json

with needs_extra("langchain"):
    from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
    from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
    from langchain_core.tools import BaseTool, Tool, ToolException
    from langchain_core.utils.pydantic import model_json_schema
    from langgraph.errors import GraphInterrupt, ParentCommand
    from langgraph.prebuilt import ToolNode
    from langgraph.types import Command, interrupt
    from pydantic import BaseModel, ValidationError

__all__ = ["AgentPause"]
Reply = ToolMessage | Command[Any]
# LangGraph gives a message that has no id a new one like this each time that it is handed in.
_MADE_UP_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_HOW_TO_RESUME = "To go on, invoke the same thread with None. To block instead, pass wait=True to AgentPause."


class AgentPause(AgentMiddleware[Any, Any]):
    """Middleware that puts every tool call to the portal. List it last. A thread is a conversation."""

    def __init__(self, **options: Unpack[Options]) -> None:
        self._governor = Governor(options)
        self._observer = Observer(self._governor)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Reply]) -> Reply:
        async def handle(request: ToolCallRequest) -> Reply:
            return handler(request)

        return run_blocking(self._govern(BLOCKING, request, handle))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Reply]]
    ) -> Reply:
        return await self._govern(ASYNCIO, request, handler)

    async def _govern(
        self, driver: Driver, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Reply]]
    ) -> Reply:
        if known := request.runtime.tools:
            self._governor.check_tools({tool.name: _parameters(tool, self._governor) for tool in known})
        attempt, call = _Attempt(request, handler), _call(request, is_observed := await self._observer.is_on(driver))
        if is_observed and (
            ran := await self._observer.run(driver, call, lambda: handler(request), attempt.content_of)
        ):
            return ran[0]
        # Nobody should be asked to approve it, and it must not use up a business key.
        if misfit := _misfit(request.tool, request.tool_call["args"]):
            return attempt.reply_with(answers.to_correct(misfit))
        try:
            answer = await self._governor.perform(driver, call, attempt.run, (GraphInterrupt,))
        except PAUSES as stop:
            # It returns the value of each earlier resume before it raises, and those decide nothing.
            while True:
                interrupt({"agentpause": pause_details(stop, _HOW_TO_RESUME)})
        return attempt.reply_with(answer)


@guard(ToolNode, "__init__")
def _with_both_wrappers(init: Callable[..., None], *args: Any, **options: Any) -> None:
    """Under `invoke`, a node that has only the async wrapper calls its tools with none."""
    pause = getattr(options.get("awrap_tool_call"), "__self__", None)
    if isinstance(pause, AgentPause) and not options.get("wrap_tool_call"):
        options["wrap_tool_call"] = pause.wrap_tool_call
    init(*args, **options)


class _Attempt(BaseCallbackHandler):
    """Runs the tool, and sees what it raises even where the graph turns that into a message."""

    run_inline = True

    def __init__(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Reply]]) -> None:
        self._request = request
        self._handler = handler
        self._reply: Any = None
        self._raised: BaseException | None = None

    def on_tool_error(self, error: BaseException, **details: Any) -> None:
        self._raised = error

    async def run(self, args: Json) -> Any:
        request, tool = self._request, self._request.tool
        self._reply = self._raised = None
        if misfit := _misfit(tool, args):
            raise bad_steer(misfit)
        request = request.override(tool_call={**request.tool_call, "args": args})
        try:
            reply: Any = await self._handler(request.override(tool=self._watched(tool)) if tool else request)
        except ParentCommand as handover:
            reply = handover
        except ToolException as error:
            raise Failed(str(error)) from error
        message = self._message_in(reply)
        if message and message.status == "error":
            if self._raised and not isinstance(self._raised, ToolException):
                raise self._raised
            raise Failed(message.text)
        self._reply = reply
        return message and message.content

    def reply_with(self, answer: Answer) -> Reply:
        """What the tool gave, if it ran here, since a record has neither its artifact nor its command."""
        if self._reply is None or not answer.ran:
            call = self._request.tool_call
            content = _with_note(answer.result, answer.note) if isinstance(answer.result, list) else answer.text
            status = "success" if answer.ran else "error"
            return ToolMessage(content, tool_call_id=call["id"], name=call["name"], status=status)
        if message := self._message_in(self._reply):
            message.content = _with_note(message.content, answer.note)
        if isinstance(self._reply, ParentCommand):
            raise self._reply
        return cast(Reply, self._reply)

    def content_of(self, reply: Reply) -> Any:
        return message.content if (message := self._message_in(reply)) else None

    def _watched(self, tool: BaseTool) -> BaseTool:
        if not isinstance(tool.callbacks, BaseCallbackManager):
            return tool.model_copy(update={"callbacks": [*(tool.callbacks or ()), self]})
        manager = tool.callbacks.copy()
        manager.add_handler(self, inherit=False)
        return tool.model_copy(update={"callbacks": manager})

    def _message_in(self, reply: Any) -> ToolMessage | None:
        match reply:
            case ToolMessage() if reply.tool_call_id == self._request.tool_call["id"]:
                return reply
            case ParentCommand():
                return self._message_in(reply.args[0])
            case Command():
                return self._message_in(reply.update)
            case dict() | list():
                members = reply.values() if isinstance(reply, dict) else reply
                return next(filter(None, map(self._message_in, members)), None)
        return None


def _call(request: ToolCallRequest, is_observed: bool) -> Call:
    thread, call = request.runtime.config.get("configurable", {}).get("thread_id"), request.tool_call
    if thread is None and not is_observed:
        raise UsageError('Give the agent a checkpointer, and invoke it with {"configurable": {"thread_id": ...}}.')
    if not (call["id"] or is_observed):
        raise UsageError(
            f"The model gave its call of {call['name']} no id, so a replay could not be told from it. "
            "Use a model that names its calls, or give each an id before it reaches the tool."
        )
    state = request.state
    messages = state.get("messages", ()) if isinstance(state, dict) else getattr(state, "messages", state)
    messages = messages if isinstance(messages, list) else []
    replies = (message for message in reversed(messages) if isinstance(message, AIMessage))
    reply = next((reply for reply in replies if any(made["id"] == call["id"] for made in reply.tool_calls)), None)
    prompts = [str(message.text) for message in messages if isinstance(message, HumanMessage)]
    mark = reply.id if reply and reply.id and not _MADE_UP_ID.fullmatch(reply.id) else None
    # With no thread nothing is replayed, so each call is new. The first message names the invocation.
    first = getattr(messages[0], "id", None) if messages else None
    return Call(
        conversation=str(first or uuid.uuid4() if thread is None else thread),
        id=call["id"] if call["id"] and thread is not None else uuid.uuid4().hex,
        mark=mark,
        is_ambiguous=mark is None,
        tool=call["name"],
        args=call["args"],
        defaults=defaults_for(call["args"], {"properties": request.tool.args if request.tool else {}}),
        schema=_schema(request.tool),
        read_only=bool(request.tool and (request.tool.metadata or {}).get("readOnlyHint") is True),
        intent=next(iter(prompts), None),
        prompt=prompt_mark(prompts),
        reason=reply.text if reply else None,
        turn=mark or (reply.tool_calls[0]["id"] if reply else None),
    )


def _schema(tool: BaseTool | None) -> Json | None:
    if tool is None or (isinstance(tool, Tool) and not tool.args_schema):  # which takes one text, under any name
        return None
    schema = tool.tool_call_schema
    return schema if isinstance(schema, dict) else model_json_schema(schema)


def _parameters(tool: BaseTool, governor: Governor) -> list[str]:
    """Working out a tool's schema is slow, and only a tool with options needs it."""
    return list(tool.args) if governor.has_options(tool.name) else []


def _misfit(tool: BaseTool | None, args: Json) -> str | None:
    """Why the tool's body would not begin with these arguments."""
    if not (tool and isinstance(tool.args_schema, type) and issubclass(tool.args_schema, BaseModel)):
        return None
    try:
        tool.args_schema.model_validate(args)
    except ValidationError as invalid:
        # The rest are injected later.
        errors = [error for error in invalid.errors() if error["loc"] and error["loc"][0] in tool.args]
        return " ".join(f"{'.'.join(map(str, error['loc']))}: {error['msg']}." for error in errors) or None
    return None


def _with_note(content: str | list[Any], note: str | None) -> str | list[Any]:
    if not note:
        return content
    return f"{content}\n\n{note}" if isinstance(content, str) else [*content, {"type": "text", "text": note}]
