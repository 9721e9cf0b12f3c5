"""One function tool under the portal's control.

The SDK pauses only where `needs_approval` says so, and never asks that twice. So the portal is asked there and before
a resume, and again at the tool itself, with the same attempt if it has only just been granted.
"""

import copy
import inspect
import json
import threading
import uuid
from contextvars import ContextVar
from functools import partial
from typing import Any

from agents import (
    FunctionTool,
    ModelBehaviorError,
    RunContextWrapper,
    ToolOutputFileContent,
    ToolOutputImage,
    ToolOutputText,
)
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
    Observer,
    Siblings,
    answers,
    defaults_for,
    prompt_mark,
)
from agentpause_client.drivers import ASYNCIO, BLOCKING, run_blocking
from agentpause_client.errors import NotJson, UsageError
from agentpause_client.execution import scope
from agentpause_client.holds import OutcomeUnknown
from agentpause_client.values import Json, round_trip

CONVERSATION: ContextVar[str] = ContextVar("agentpause_conversation")
# A guardrail may stop the call between the two callbacks, and the SDK does not say so.
FRESH_SECONDS = 2.0
_SIBLINGS = Siblings()
_PARTS = (ToolOutputText, ToolOutputImage, ToolOutputFileContent)


class GovernedTool:
    _original: FunctionTool

    def __init__(self, governor: Governor, observer: Observer, tool: FunctionTool) -> None:
        if earlier := governed(tool):
            tool = earlier._original
        self._governor, self._observer = governor, observer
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
        if await self._observer.is_on(ASYNCIO) and not await self._observer.is_stopped(ASYNCIO, call):
            return False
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
        is_observed = await self._observer.is_on(ASYNCIO)
        as_it_was = partial(invoke_function_tool, function_tool=self._original, context=context, arguments=arguments)
        if (args := parse(arguments)) is None:
            return await as_it_was() if is_observed else answers.not_run("Its arguments are not a JSON object.").text
        call = await self._call(context, args, context.tool_call_id)
        is_unclaimed = (call.conversation, call.id) not in self._fresh
        if is_observed and is_unclaimed and (ran := await self._observer.run(ASYNCIO, call, as_it_was, _stored)):
            return ran[0]
        async with _SIBLINGS.beside(ASYNCIO, (call.conversation, id(scope.place()))):
            return await self._answer(context, await self._claim(call))

    async def _answer(self, context: ToolContext[Any], claimed: Grant | Answer) -> Any:
        if isinstance(claimed, Answer):
            return self._output(claimed)
        returned = []

        async def run(granted: Json) -> Any:
            returned.append(await self._run(context, granted))
            if self._original.output_json_schema:
                return to_jsonable_python(returned[0], bytes_mode="base64", fallback=str)
            return _stored(returned[0])

        try:
            answer = await claimed.run(ASYNCIO, run)
        except OutcomeUnknown:
            # Too late to pause. If only the report is late, the result is good, and the renewer goes on sending it.
            answer = Answer(ran=True, result=returned[0], note=claimed.note) if returned else answers.in_doubt()
        as_it_is = returned and answer.ran and not (answer.note or self._original.output_json_schema)
        return returned[0] if as_it_is else self._output(answer)

    def _output(self, answer: Answer) -> Any:
        """From what is stored, so that the model reads on a replay what it read the first time."""
        parts = answer.result if isinstance(answer.result, list) else [answer.result]
        if not answer.ran or answer is answers.NOT_KEPT or self._original.output_json_schema:
            return answer.text
        if not answer.note:
            return answer.result
        are_parts = parts and all(isinstance(p, dict) and p.get("type") in ("text", "image", "file") for p in parts)
        return [*parts, {"type": "text", "text": answer.note}] if are_parts else f"{answer.result}\n\n{answer.note}"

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

    async def _call(self, context: Any, args: Json, call_id: str) -> Call:
        if not (conversation := CONVERSATION.get(None)):
            if not await self._observer.is_on(ASYNCIO):
                raise UsageError(
                    "Run the agent inside `with pause.conversation(NAME):`, so that a resume finds its run."
                )
            conversation = vars(context.usage).setdefault("agentpause_run", uuid.uuid4().hex)  # one for each Runner.run
        tool = self._original
        # The SDK names no reply, so only what the model wrote tells two calls with one id apart.
        mark = self._governor.fingerprint(tool.qualified_name, args)
        defaults = defaults_for(args, tool.params_json_schema)
        asks = tool.needs_approval
        ask = asks(context, {**args, **defaults}, call_id) if callable(asks) else asks
        return Call(
            conversation=conversation,
            id=call_id,
            mark=mark,
            is_ambiguous=True,
            tool=tool.qualified_name,
            args=args,
            defaults=defaults,
            schema=tool.params_json_schema,
            turn=_turn(context),
            intent=_first_request(context.turn_input),
            prompt=prompt_mark([item["content"] for item in context.turn_input if item.get("role") == "user"]),
            ask=bool(await ask if inspect.isawaitable(ask) else ask),
        )


class GovernedDelegation(GovernedTool):
    """An agent as a tool that `needs_approval`. The step is only leave to start it, since it must be free to pause."""

    def __init__(self, governor: Governor, observer: Observer, tool: FunctionTool) -> None:
        super().__init__(governor, observer, tool)
        self.outer.timeout_seconds = self._original.timeout_seconds

    async def must_pause(self, context: RunContextWrapper[Any], args: Json, call_id: str) -> bool:
        return (await self._call(context, args, call_id)).ask and await super().must_pause(context, args, call_id)

    async def _invoke(self, context: ToolContext[Any], arguments: str) -> Any:
        if (args := parse(arguments)) is None:
            return answers.not_run("Its arguments are not a JSON object.").text
        if (call := await self._call(context, args, context.tool_call_id)).ask:
            claimed = await self._claim(call)
            if isinstance(claimed, Grant):
                claimed = await claimed.done(ASYNCIO, {"started_with": claimed.step.args if claimed.steered else None})
            if not (claimed.ran and isinstance(claimed.result, dict)):
                return claimed.text
            if steered := claimed.result.get("started_with"):
                arguments = json.dumps(steered)
        return await self._original.on_invoke_tool(context, arguments)


def _stored(returned: Any) -> Any:
    """The SDK shows the model the text of whatever is not made of its own parts."""
    parts = returned if isinstance(returned, list | tuple) else [returned]
    if any(isinstance(part, _PARTS) for part in parts) and all(isinstance(part, (*_PARTS, dict)) for part in parts):
        return [part if isinstance(part, dict) else part.model_dump(exclude_none=True) for part in parts]
    try:
        stored = round_trip(returned, "The result")
    except NotJson:
        return str(returned)
    return stored if str(stored) == str(returned) else str(returned)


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
