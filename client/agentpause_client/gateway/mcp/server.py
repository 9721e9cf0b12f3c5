"""The gateway as an MCP server. Every call of a tool, and every read of a resource or a prompt, is a step."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from typing import Any

from mcp import MCPError, Method, types
from mcp.server import NotificationOptions, Server
from mcp.server.subscriptions import ListenHandler
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ConfigDict

from agentpause_client.errors import Refused, Unavailable
from agentpause_client.gateway.mcp import catalogue, replies
from agentpause_client.gateway.mcp.calls import Calls, ToolErrand
from agentpause_client.gateway.mcp.sessions import Context, Listeners, Roots
from agentpause_client.gateway.mcp.tasks import Tasks
from agentpause_client.gateway.mcp.upstream import Upstream
from agentpause_client.gateway.outcomes import Answered, Held, UpstreamDown
from agentpause_client.gateway.relay import Relay
from agentpause_client.gateway.validation import Misfit, Uncheckable, require_fit, with_defaults
from agentpause_client.holds import Aborted, Hold
from agentpause_client.values import Json

TASKS = "io.modelcontextprotocol/tasks"
_DOWN = "The server behind the gateway is not answering."


class Line:
    """One caller's line to the upstream."""

    def __init__(self, relay: Relay, upstream: Upstream) -> None:
        self.relay, self.calls, self.tasks = relay, Calls(relay), Tasks(relay, upstream)

    async def close(self) -> None:
        self.tasks.close()
        await self.relay.close()


class _TaskParams(types.RequestParams):
    task_id: str


class _TaskResult(types.Result):
    model_config = ConfigDict(extra="allow")


class _Server(Server[Any]):
    def create_initialization_options(self, notification_options: Any = None, *args: Any, **kwargs: Any) -> Any:
        """The SDK's HTTP server calls this with no arguments."""
        return super().create_initialization_options(NotificationOptions(True, True, True), *args, **kwargs)


class Handlers:
    def __init__(
        self, upstream: Upstream, line_of: Callable[[Context], Line], wait: float, ask_destructive: bool
    ) -> None:
        self.upstream, self.line_of, self.wait, self.ask_destructive = upstream, line_of, wait, ask_destructive
        self._roots, self._listeners = Roots(upstream), Listeners(upstream)

    def server(self) -> Server[Any]:
        server = _Server(
            "agentpause-gateway",
            version=version("agentpause-client"),
            instructions=self.upstream.instructions,
            on_list_tools=self._list_tools,
            on_subscriptions_listen=ListenHandler(self.upstream.changes),
        )
        server.add_request_handler("tools/call", types.CallToolRequestParams, self._call_tool)
        server.add_notification_handler(
            "notifications/roots/list_changed", types.NotificationParams, self._roots.changed
        )
        listings: dict[str, str] = {}
        if self.upstream.capabilities.resources:
            listings |= {"resources/list": "list_resources", "resources/templates/list": "list_resource_templates"}
            server.add_request_handler(catalogue.READ_RESOURCE, types.ReadResourceRequestParams, self._read_resource)
        if self.upstream.capabilities.prompts:
            listings |= {"prompts/list": "list_prompts"}
            server.add_request_handler(catalogue.GET_PROMPT, types.GetPromptRequestParams, self._get_prompt)
        for method, listing in listings.items():
            server.add_request_handler(method, types.PaginatedRequestParams, partial(self._list, listing))
        server.extensions[TASKS] = {}
        # No task asks for input, so an update has nothing to answer.
        for name, act in {"tasks/get": Tasks.get, "tasks/update": Tasks.require, "tasks/cancel": Tasks.cancel}.items():
            server.add_method(Method(name, _TaskParams, _TaskResult, name_param="taskId"), self._on_task(act))
        return server

    async def _list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        self._listeners.add(context)
        await self._roots.relay(context, params)
        try:
            tools = await self.upstream.tools()
        except UpstreamDown:
            raise MCPError(types.INTERNAL_ERROR, _DOWN) from None
        # `execution` would offer the tasks of 2025-11-25, which the gateway does not have.
        offered = [
            tool.model_dump(mode="json", by_alias=True, exclude_none=True, exclude={"execution"})
            for tool in tools.values()
            if tool.name not in catalogue.READS
        ]
        fitting = catalogue.fitting(offered, context.protocol_version)
        return types.ListToolsResult.model_validate({"tools": fitting}, by_name=False)

    async def _list(self, listing: str, context: Context, params: types.PaginatedRequestParams | None) -> Any:
        self._listeners.add(context)
        await self._roots.relay(context, params)
        try:
            page = await getattr(await self.upstream.connection(), listing)(cursor=params and params.cursor)
        except UpstreamDown:
            raise MCPError(types.INTERNAL_ERROR, _DOWN) from None
        return page.model_copy(update={"meta": None, "ttl_ms": 0, "cache_scope": "private"})

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.Result | Json:
        if asking := await self._roots.relay(context, params):
            return asking
        if params.name in catalogue.READS:
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool: {params.name}")
        outcome = await self._answer(context, params.name, params.arguments or {})
        if isinstance(outcome, Answered):
            return replies.of_answer(outcome.answer, sent=outcome.sent_in is not None)
        return outcome

    async def _read_resource(self, context: Context, params: types.ReadResourceRequestParams) -> types.Result:
        return await self._read(context, params, catalogue.READ_RESOURCE, {"uri": params.uri}, types.ReadResourceResult)

    async def _get_prompt(self, context: Context, params: types.GetPromptRequestParams) -> types.Result:
        args = {"name": params.name, "arguments": params.arguments or {}}
        return await self._read(context, params, catalogue.GET_PROMPT, args, types.GetPromptResult)

    async def _read(
        self, context: Context, params: object, read: str, args: Json, shape: type[types.Result]
    ) -> types.Result:
        if asking := await self._roots.relay(context, params):
            return asking
        outcome = await self._answer(context, read, args)
        assert not isinstance(outcome, dict), "only a tool's call becomes a task"
        return replies.of_read(outcome.answer if isinstance(outcome, Answered) else outcome, shape)

    async def _answer(self, context: Context, name: str, args: Json) -> Answered | types.CallToolResult | Json:
        """The answer, or else why there is none yet, or a task."""
        try:
            return await self._govern(context, name, args)
        except (Unavailable, Refused, UpstreamDown) as stop:
            return replies.of_hold(stop)
        except Misfit as misfit:
            return replies.not_run(f"{misfit} Correct the arguments, and call the tool again.")
        except Uncheckable as trouble:
            return replies.not_run(f"{trouble} Stop and say so.")

    async def _govern(self, context: Context, name: str, given: Json) -> Answered | types.CallToolResult | Json:
        if (tool := await self.upstream.tool(name)) is None:
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool: {name[:200]}")
        line, args = self.line_of(context), with_defaults(tool.input_schema, given)
        require_fit(tool.input_schema, args)
        relay, seen = line.relay, await line.relay.read(quick=True)
        call = await line.calls.identify(seen, tool, given, args, self.ask_destructive and _may_destroy(tool))
        as_task = _declares_tasks(context) and name not in catalogue.READS
        errand = ToolErrand(self.upstream, name, partial(_progress, context))
        if isinstance(outcome := await relay.hold(call, errand, 0 if as_task else self.wait), Held):
            if as_task and isinstance(outcome.why, Hold):
                with suppress(Unavailable, Refused, Aborted):  # these would say "not run" of a call that may have
                    return await line.tasks.create(await relay.read(), call, outcome)
            return replies.of_hold(outcome.why)
        if not (context.request and await context.request.is_disconnected()):
            await relay.note_delivered(await relay.current(seen, outcome), call.id)
        return outcome

    def _on_task(
        self, act: Callable[[Tasks, str], Awaitable[Json | None]]
    ) -> Callable[[Context, _TaskParams], Awaitable[Any]]:
        async def handle(context: Context, params: _TaskParams) -> Json:
            if not _declares_tasks(context):
                required: Json = {"requiredCapabilities": {"extensions": {TASKS: {}}}}
                raise MCPError(types.MISSING_REQUIRED_CLIENT_CAPABILITY, f"Declare the extension {TASKS}.", required)
            try:
                answer = await act(self.line_of(context).tasks, params.task_id)
            except (Unavailable, Refused, Aborted) as trouble:
                raise MCPError(types.INTERNAL_ERROR, str(trouble)) from None
            return {"resultType": "complete", **(answer or {})}

        return handle


async def _progress(context: Context, progress: float, total: float | None, message: str | None) -> None:
    with suppress(Exception):  # the call goes on though its caller has left
        await context.session.report_progress(progress, total, message)


def _declares_tasks(context: Context) -> bool:
    declared = context.session.client_capabilities or types.ClientCapabilities()
    return context.protocol_version in MODERN_PROTOCOL_VERSIONS and TASKS in (declared.extensions or {})


def _may_destroy(tool: types.Tool) -> bool:
    """As in MCP, a tool may destroy unless it says otherwise."""
    hints = tool.annotations or types.ToolAnnotations()
    return not (hints.read_only_hint or hints.destructive_hint is False)
