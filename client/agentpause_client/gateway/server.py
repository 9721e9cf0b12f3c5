"""The gateway as an MCP server. It offers tools only: a resource or a prompt would be read with nobody asked."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from mcp import MCPError, Method, types
from mcp.server import Server, ServerRequestContext
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ConfigDict

from agentpause_client.adapters.core import with_defaults
from agentpause_client.drivers import ASYNCIO
from agentpause_client.errors import Refused, Unavailable
from agentpause_client.gateway import replies
from agentpause_client.gateway.admission import Admission
from agentpause_client.gateway.relay import Answered, Gateway, Relay
from agentpause_client.gateway.tasks import Tasks
from agentpause_client.gateway.upstream import Upstream, UpstreamDown
from agentpause_client.gateway.validation import Misfit, Uncheckable, require_fit
from agentpause_client.holds import Aborted, Hold, OutcomeUnknown
from agentpause_client.values import Json

TASKS = "io.modelcontextprotocol/tasks"
Context = ServerRequestContext[Any, Any]


class Caller:
    def __init__(self, gateway: Gateway, token: str, admission: Admission | None = None) -> None:
        self.relay = Relay(gateway, token, admission)
        self.tasks = Tasks(self.relay, gateway.upstream)

    async def close(self) -> None:
        self.tasks.close()
        await self.relay.close()


class _TaskParams(types.RequestParams):
    task_id: str


class _TaskResult(types.Result):
    model_config = ConfigDict(extra="allow")


@dataclass(frozen=True)
class Handlers:
    upstream: Upstream
    caller_of: Callable[[Context], Caller]
    wait: float
    ask_destructive: bool

    def server(self) -> Server[Any]:
        server: Server[Any] = Server(
            "agentpause-gateway",
            version=version("agentpause-client"),
            instructions=self.upstream.instructions,
            on_list_tools=self._list_tools,
        )
        server.add_request_handler("tools/call", types.CallToolRequestParams, self._call_tool)
        server.extensions[TASKS] = {}
        # No task asks for input, so an update has nothing to answer.
        for name, act in {"tasks/get": Tasks.get, "tasks/update": Tasks.require, "tasks/cancel": Tasks.cancel}.items():
            server.add_method(Method(name, _TaskParams, _TaskResult, name_param="taskId"), self._on_task(act))
        return server

    async def _list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        try:
            tools = await self.upstream.tools()
        except UpstreamDown:
            raise MCPError(types.INTERNAL_ERROR, "The server behind the gateway is not answering.") from None
        # `execution` would offer the tasks of 2025-11-25, which the gateway does not have.
        return types.ListToolsResult(tools=[tool.model_copy(update={"execution": None}) for tool in tools.values()])

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult | Json:
        try:
            return await self._govern(context, params)
        except (Unavailable, Refused, UpstreamDown) as stop:
            return replies.of_hold(stop)
        except Misfit as misfit:
            return replies.not_run(f"{misfit} Correct the arguments, and call the tool again.")
        except Uncheckable as trouble:
            return replies.not_run(f"{trouble} Stop and say so.")

    async def _govern(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult | Json:
        caller, deadline = self.caller_of(context), time.monotonic() + self.wait
        if (tool := await self.upstream.tool(params.name)) is None:
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool: {params.name[:200]}")
        relay, args = caller.relay, with_defaults(params.arguments or {}, tool.input_schema)
        require_fit(tool, args)
        seen = await relay.read()
        ask = self.ask_destructive and _may_destroy(tool)
        call = relay.call(relay.next_id(seen, tool.name, args), tool.name, args, ask)
        while not isinstance(outcome := await relay.attempt(call), Answered):
            if not isinstance(outcome.why, Hold):
                return replies.of_hold(outcome.why)
            try:
                if _declares_tasks(context):
                    return await caller.tasks.create(await relay.read(), call, outcome)
                if isinstance(outcome.why, OutcomeUnknown) or (left := deadline - time.monotonic()) <= 0:
                    return replies.of_hold(outcome.why)
                await seen.await_change(ASYNCIO, left)
                seen = await relay.read()
            except (Unavailable, Refused, Aborted):  # these would say "not run" of a call that may have
                return replies.of_hold(outcome.why)
        if not (context.request and await context.request.is_disconnected()):
            await relay.note_delivered(seen, call)
        return replies.of_answer(outcome.answer, sent=outcome.sent)

    def _on_task(
        self, act: Callable[[Tasks, str], Awaitable[Json | None]]
    ) -> Callable[[Context, _TaskParams], Awaitable[Any]]:
        async def handle(context: Context, params: _TaskParams) -> Json:
            if not _declares_tasks(context):
                required: Json = {"requiredCapabilities": {"extensions": {TASKS: {}}}}
                raise MCPError(types.MISSING_REQUIRED_CLIENT_CAPABILITY, f"Declare the extension {TASKS}.", required)
            try:
                answer = await act(self.caller_of(context).tasks, params.task_id)
            except (Unavailable, Refused, Aborted) as trouble:
                raise MCPError(types.INTERNAL_ERROR, str(trouble)) from None
            return {"resultType": "complete", **(answer or {})}

        return handle


def _declares_tasks(context: Context) -> bool:
    declared = context.session.client_capabilities or types.ClientCapabilities()
    return context.protocol_version in MODERN_PROTOCOL_VERSIONS and TASKS in (declared.extensions or {})


def _may_destroy(tool: types.Tool) -> bool:
    """As in MCP, a tool may destroy unless it says otherwise."""
    hints = tool.annotations or types.ToolAnnotations()
    return not (hints.read_only_hint or hints.destructive_hint is False)
