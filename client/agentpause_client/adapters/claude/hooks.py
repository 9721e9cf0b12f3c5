"""The hooks that put each of Claude's tool calls to the portal."""

import asyncio
import logging
import uuid
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, Unpack, cast

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, HookMatcher, SdkMcpTool
from claude_agent_sdk.types import HookEvent

from agentpause_client.adapters.claude.flights import NOT_THE_USER, SHELLS, TICKET, Flight, bare
from agentpause_client.adapters.claude.permissions import Watched
from agentpause_client.adapters.claude.reissues import PlacedCall, ask_or_reissue
from agentpause_client.adapters.core import (
    PAUSES,
    Answer,
    Call,
    Governor,
    Grant,
    Observer,
    Options,
    answers,
    guard,
    pause_details,
)
from agentpause_client.drivers import ASYNCIO
from agentpause_client.errors import AgentPauseError, Unavailable, UsageError
from agentpause_client.holds import Aborted
from agentpause_client.transport.modes import hurried
from agentpause_client.values import Json
from agentpause_hook import Problem, machine, untracked

logger = logging.getLogger("agentpause_client")
T = TypeVar("T")
REMEMBERED_SESSIONS = 1000
_OWNER = "agentpause"
# The client's own deadlines bound every hook. This is close to the most that Claude's timers take.
HOOK_TIMEOUT_SECONDS = 20 * 24 * 3600
_HOW_TO_RESUME = "To go on, query with resume= and no_prompt(). To block instead, pass wait=True to AgentPause."


@dataclass
class _Session:
    intent: str | None = None
    prompt: str | None = None
    project: str | None = None  # where it began
    turns: dict[str | None, str] = field(default_factory=dict)  # by subagent: the first call of the present reply
    flights: dict[str, Flight] = field(default_factory=dict)
    stop: Json | None = None


class AgentPause:
    """Give `hooks` to ClaudeAgentOptions. A held call ends the query. Go on with `resume=` and `no_prompt()`."""

    def __init__(self, **options: Unpack[Options]) -> None:
        self._governor = Governor(options, ask=ask_or_reissue)
        self._observer = Observer(self._governor)
        self._sessions: OrderedDict[str, _Session] = OrderedDict()
        self._wrapped: dict[str, bool] = {}  # by name: whether it says that it only reads

    @property
    def hooks(self) -> dict[HookEvent, list[HookMatcher]]:
        after = {
            "PostToolUse": self._after_call,
            "PostToolUseFailure": self._after_call,
            "PostToolBatch": self._after_batch,
            "UserPromptSubmit": self._between_turns,
            "Stop": self._between_turns,
        }
        hooks = {event: [self._matcher(hook)] for event, hook in after.items()}
        # Unless it is told to block, Claude runs a call whose hook has failed.
        hooks["PreToolUse"] = [replace(self._matcher(self._before_call), on_failure="block")]
        return cast(dict[HookEvent, list[HookMatcher]], hooks)

    def wrap_tools(self, server: str, *tools: SdkMcpTool[T]) -> list[SdkMcpTool[T]]:
        """For create_sdk_mcp_server, under this name in `mcp_servers`: gives them `current_step()` and `fails_on`."""
        return [self._wrap(f"mcp__{server}__{tool.name}", tool) for tool in tools]

    def why_stopped(self, session_id: str) -> Json | None:
        """The hold at which this session's latest query stopped, if it did."""
        session = self._sessions.get(session_id)
        return session.stop if session else None

    def _wrap(self, name: str, tool: SdkMcpTool[T]) -> SdkMcpTool[T]:
        async def handler(args: Any) -> Json:
            flights = (flight for session in self._sessions.values() for flight in session.flights.values())
            flight = next((flight for flight in flights if flight.ticket == args.get(TICKET)), None)
            if flight and flight.tool == name and not flight.begun and flight.covers(args):
                return await flight.execute(tool.handler)
            if TICKET not in args and await self._observer.is_on(ASYNCIO):
                return await tool.handler(args)
            raise UsageError(
                f"The portal has not granted this call of {name}. Pass hooks=pause.hooks to ClaudeAgentOptions, give "
                "wrap_tools the name that the server has in mcp_servers, and let no other hook change the arguments."
            )

        hints = tool.annotations.model_dump(by_alias=True) if tool.annotations else {}
        self._wrapped[name] = hints.get("readOnlyHint") is True
        schema: Any = tool.input_schema
        if isinstance(schema, dict) and schema.get("type") == "object" and "additionalProperties" in schema:
            schema = {**schema, "patternProperties": {**schema.get("patternProperties", {}), f"^{TICKET}$": {}}}
        return replace(tool, handler=handler, input_schema=schema)

    def _flights_with(self, call_id: str) -> dict[str, Flight]:
        return next(
            (session.flights for session in reversed(self._sessions.values()) if call_id in session.flights), {}
        )

    async def _claim(self, call: Call, is_watched: bool = False) -> Grant | Answer:
        try:
            call = await asyncio.to_thread(_with_what_is_on_disk, call)
        except Problem as problem:
            if not is_watched:
                return answers.not_run(str(problem))
        return await self._governor.claim(ASYNCIO, call, wait=0 if is_watched else None)

    async def _before_call(self, event: Json, session: _Session) -> Json:
        call = replace(_call(event, session), read_only=self._wrapped.get(event["tool_name"], False))
        subagent = event.get("agent_id")
        if session.stop and session.stop["call"] == call.id:
            session.stop = None
        is_watched = self._governor.only_watches(call) and await self._observer.is_on(ASYNCIO)
        if is_watched and self._observer.is_portal_down:
            return {}
        try:
            self._check_name(call.tool)
            with hurried(is_watched):
                claimed = await self._claim(call, is_watched)
        except Aborted as stop:
            session.stop = {**pause_details(stop, ""), "call": call.id}
            return {**_refuse("deny", answers.not_run(str(stop))), "continue_": False, "stopReason": str(stop)}
        except PAUSES as stop:
            if is_watched and isinstance(stop, Unavailable):
                self._observer.missed(call, stop)
                return {}
            if subagent:  # whose deferred call Claude would drop without a word
                return _refuse("deny", answers.held(stop))
            session.stop = session.stop or {**pause_details(stop, _HOW_TO_RESUME), "call": call.id}
            return _refuse("defer", answers.not_run(str(stop)))
        except AgentPauseError as error:
            logger.error("A call of %s was blocked. %s", call.tool, error)
            raise
        if isinstance(claimed, Answer):
            repeated = answers.not_run("It was already done. The result is from the first time.").note
            return _refuse("deny", replace(claimed, note=claimed.note or repeated))
        is_wrapped = call.tool in self._wrapped and not (is_watched and await self._observer.is_on(ASYNCIO))
        flight = session.flights[call.id] = Flight(claimed, call, subagent, is_wrapped=is_wrapped)
        # Never `allow`, which would skip Claude's own permission check.
        return _output(event, updatedInput=flight.input if claimed.steered or flight.is_wrapped else None)

    async def _after_call(self, event: Json, session: _Session) -> Json:
        if not (flight := session.flights.pop(event["tool_use_id"], None)):
            return {}
        doubt = None
        with hurried(is_observed := await self._observer.is_on(ASYNCIO)):
            if event["hook_event_name"] == "PostToolUse":
                await flight.succeeded(event.get("tool_response"), event.get("tool_input", flight.input))
            else:
                doubt = await flight.failed(str(event.get("error")), interrupted=bool(event.get("is_interrupt")))
        notes = flight.grant.note, None if is_observed else doubt
        return _output(event, additionalContext="\n".join(filter(None, notes)) or None)

    async def _after_batch(self, event: Json, session: _Session) -> Json:
        session.turns.pop(event.get("agent_id"), None)
        for call in event["tool_calls"]:
            if flight := session.flights.pop(call["tool_use_id"], None):
                await flight.vanished(ASYNCIO, call.get("tool_response"))
        return {}

    async def _between_turns(self, event: Json, session: _Session) -> Json:
        session.intent = session.intent or event.get("prompt")
        if event.get("prompt") and not NOT_THE_USER.match(event["prompt"]):
            session.prompt = uuid.uuid4().hex
        session.turns.pop(None, None)
        if session.stop and session.stop["hold"] != Aborted.__name__:
            session.stop = None
        for call_id in [call_id for call_id, flight in session.flights.items() if not flight.subagent]:
            await session.flights.pop(call_id).vanished(ASYNCIO)
        return {}

    def _check_name(self, tool: str) -> None:
        """Or the tool would go without its business key and its secrets, in silence."""
        short = tool.rpartition("__")[2]
        if self._governor.has_options(short) and not self._governor.has_options(tool):
            raise UsageError(f"tools= names {short!r}, which Claude calls {tool!r}. Use that name.")

    def _matcher(self, hook: Callable[[Json, _Session], Awaitable[Json]]) -> HookMatcher:
        async def callback(event: Any, *_: object) -> Any:
            session = self._sessions.setdefault(event["session_id"], _Session())
            self._sessions.move_to_end(event["session_id"])
            if len(self._sessions) > REMEMBERED_SESSIONS:
                self._sessions.popitem(last=False)
            return await hook(event, session)

        vars(callback)[_OWNER] = self
        return HookMatcher(hooks=[callback], timeout=HOOK_TIMEOUT_SECONDS)


@guard(ClaudeAgentOptions, "__init__")
def _watching_permissions(init: Callable[..., None], options: ClaudeAgentOptions, *args: Any, **kwargs: Any) -> None:
    """`query` copies the options before it uses them, so this also sees what was set on them later."""
    init(options, *args, **kwargs)
    hooks = (hook for matcher in (options.hooks or {}).get("PreToolUse", ()) for hook in matcher.hooks)
    pause = next(filter(None, (getattr(hook, _OWNER, None) for hook in hooks)), None)
    if isinstance(pause, AgentPause) and (callback := options.can_use_tool):
        callback = callback.callback if isinstance(callback, Watched) else callback
        options.can_use_tool = Watched(callback, pause._flights_with, pause._claim)


@guard(ClaudeSDKClient, "connect")
def _with_options_copied(connect: Callable[..., Any], client: ClaudeSDKClient, *args: Any, **kwargs: Any) -> Any:
    if client.options.can_use_tool:
        client.options = replace(client.options)
    return connect(client, *args, **kwargs)


def _call(event: Json, session: _Session) -> PlacedCall:
    directory = reason = None
    if event["tool_name"] in SHELLS:
        directory = event["cwd"]
        reason = f"In the directory {directory}. {event['tool_input'].get('description', '')}"
    here = event["cwd"] if event.get("cwd", "").startswith("/") else None
    session.project = session.project or here
    return PlacedCall(
        working_directory=here,
        project=session.project,
        conversation=event["session_id"],
        id=event["tool_use_id"],
        tool=event["tool_name"],
        args=bare(event["tool_name"], event["tool_input"]),
        prompt=session.prompt,
        intent=session.intent,
        reason=reason,
        turn=session.turns.setdefault(event.get("agent_id"), event["tool_use_id"]),
        directory=directory,
    )


def _with_what_is_on_disk(call: Call) -> Call:
    if not (call.working_directory and call.project):
        return call
    links = machine.links(call.tool, call.args, call.working_directory)
    return replace(call, links=links or None, untracked=untracked.near(call.tool, call.args, call.project) or None)


def _refuse(decision: str, answer: Answer) -> Json:
    event = {"hook_event_name": "PreToolUse"}
    return _output(event, permissionDecision=decision, permissionDecisionReason=answer.text)


def _output(event: Json, **members: Any) -> Json:
    given = {name: value for name, value in members.items() if value is not None}
    return {"hookSpecificOutput": {"hookEventName": event["hook_event_name"], **given}} if given else {}
