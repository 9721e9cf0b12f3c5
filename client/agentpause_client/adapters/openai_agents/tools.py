"""One function tool under the portal's control.

The SDK pauses only where `needs_approval` says so, and never asks that twice. So the portal is asked there and before
a resume, and again at the tool itself, with the same attempt if it has only just been granted.
"""

import copy
import inspect
import json
import threading
from contextvars import ContextVar
from typing import Any

from agents import FunctionTool, ModelBehaviorError, RunContextWrapper
from agents.tool import invoke_function_tool, set_function_tool_failure_error_function
from agents.tool_context import ToolContext
from pydantic_core import to_jsonable_python

from agentpause_client import keys
from agentpause_client.adapters.core import (
    PAUSES,
    Answer,
    Call,
    Failed,
    Governor,
    Grant,
    Siblings,
    answers,
    with_defaults,
)
from agentpause_client.drivers import ASYNCIO, BLOCKING, run_blocking
from agentpause_client.errors import UsageError
from agentpause_client.execution import scope
from agentpause_client.holds import OutcomeUnknown
from agentpause_client.values import Json

CONVERSATION: ContextVar[str] = ContextVar("agentpause_conversation")
# A guardrail may stop the call between the two callbacks, and the SDK does not say so.
FRESH_SECONDS = 2.0
_SIBLINGS = Siblings()


class GovernedTool:
    _original: FunctionTool

    def __init__(self, governor: Governor, tool: FunctionTool) -> None:
        if earlier := governed(tool):
            tool = earlier._original
        self._governor = governor
        self._original = tool
        # The SDK would turn an exception or a timeout into a result, which would be recorded as done.
        self._inner = set_function_tool_failure_error_function(copy.copy(tool), None)
        self._inner.timeout_behavior = "raise_exception"
        self.outer = copy.copy(tool)
        self.outer.needs_approval = self.must_pause
        self.outer.on_invoke_tool = self._invoke
        self.outer.timeout_seconds = None
        # A denial would not fit it. The inner tool still checks its own results.
        self.outer.output_json_schema = self.outer._output_type_adapter = None
        self._fresh: dict[tuple[str, str], tuple[Json, Grant | Answer, threading.Timer]] = {}

    async def must_pause(self, context: RunContextWrapper[Any], args: Json, call_id: str) -> bool:
        call = await self._call(context, args, call_id)
        try:
            claimed = await self._governor.claim(ASYNCIO, call)
        except PAUSES:
            return True
        name = call.conversation, call.id
        expiry = threading.Timer(FRESH_SECONDS, self._give_back, [name])
        self._fresh[name] = call.args, claimed, expiry
        expiry.start()
        return False

    def _give_back(self, name: tuple[str, str]) -> None:
        if (fresh := self._fresh.pop(name, None)) and isinstance(fresh[1], Grant):
            run_blocking(fresh[1].not_run(BLOCKING))

    async def _invoke(self, context: ToolContext[Any], arguments: str) -> Any:
        if (args := parse(arguments)) is None:
            return answers.not_run("Its arguments are not a JSON object.").text
        call = await self._call(context, args, context.tool_call_id)
        async with _SIBLINGS.beside(ASYNCIO, (call.conversation, id(scope.place()))):
            return await self._answer(context, await self._claim(call))

    async def _answer(self, context: ToolContext[Any], claimed: Grant | Answer) -> Any:
        if isinstance(claimed, Answer):
            return claimed.text
        returned = []

        async def run(granted: Json) -> Any:
            returned.append(await self._run(context, granted))
            return to_jsonable_python(returned[0], bytes_mode="base64", fallback=str)

        try:
            answer = await claimed.run(ASYNCIO, run)
        except OutcomeUnknown:
            # Too late to pause. If only the report is late, the result is good, and the keeper goes on sending it.
            answer = Answer(ran=True, result=returned[0], note=claimed.note) if returned else answers.in_doubt()
        as_it_is = returned and answer.ran and not (answer.note or self._original.output_json_schema)
        return returned[0] if as_it_is else answer.text

    async def _claim(self, call: Call) -> Grant | Answer:
        if fresh := self._fresh.pop((call.conversation, call.id), None):
            args, claimed, expiry = fresh
            expiry.cancel()
            if args != call.args:
                if isinstance(claimed, Grant):
                    await claimed.not_run(ASYNCIO)
            elif isinstance(claimed, Answer) or await claimed.confirm(ASYNCIO):
                return claimed
        return await self._governor.claim(ASYNCIO, call)

    async def _run(self, context: ToolContext[Any], args: Json) -> Any:
        context.tool_arguments = arguments = json.dumps(args)
        try:
            return await invoke_function_tool(function_tool=self._inner, context=context, arguments=arguments)
        except ModelBehaviorError as error:
            if str(error).startswith(f"Invalid JSON input for tool {context.tool_name}"):
                raise Failed(str(error)) from error
            raise

    async def _call(self, context: RunContextWrapper[Any], args: Json, call_id: str) -> Call:
        if not (conversation := CONVERSATION.get(None)):
            raise UsageError("Run the agent inside `with pause.conversation(NAME):`, so that a resume finds its run.")
        tool = self._original
        # The SDK names no reply, so only what the model wrote tells two calls with one id apart.
        mark = self._governor.fingerprint(tool.qualified_name, args)
        args = with_defaults(args, tool.params_json_schema)
        ask = tool.needs_approval(context, args, call_id) if callable(tool.needs_approval) else tool.needs_approval
        return Call(
            conversation=conversation,
            id=call_id,
            mark=mark,
            is_ambiguous=True,
            tool=tool.qualified_name,
            args=args,
            schema=tool.params_json_schema,
            turn=_turn(context),
            intent=_first_request(context.turn_input),
            ask=bool(await ask if inspect.isawaitable(ask) else ask),
        )


def governed(tool: object) -> GovernedTool | None:
    owner = getattr(getattr(tool, "on_invoke_tool", None), "__self__", None)
    return owner if isinstance(owner, GovernedTool) else None


def parse(arguments: str | None) -> Json | None:
    try:
        args = json.loads((arguments or "").strip() or "{}")
    except ValueError:
        return None
    return args if isinstance(args, dict) else None


def _turn(context: RunContextWrapper[Any]) -> str | None:
    """The SDK names no reply, but counts those of one run, if the model reports its usage."""
    replies = context.usage.requests
    return keys.derived("reply", [repr(context.turn_input), replies]) if replies else None


def _first_request(items: list[Any]) -> str | None:
    content = next((item["content"] for item in items if item.get("role") == "user"), "")
    return content if isinstance(content, str) else " ".join(part.get("text", "") for part in content)
