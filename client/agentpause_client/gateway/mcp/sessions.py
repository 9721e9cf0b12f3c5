"""What passes between a client and the upstream apart from calls: its roots, and word that a list has changed."""

import asyncio
from collections import OrderedDict
from contextlib import suppress
from typing import Any

from mcp import MCPError, types
from mcp.server import ServerRequestContext
from mcp.server.session import ServerSession
from mcp.server.subscriptions import PromptsListChanged, ServerEvent, ToolsListChanged
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from agentpause_client.gateway.mcp.upstream import Upstream, without_deprecations

Context = ServerRequestContext[Any, Any]
REMEMBERED_SESSIONS = 1000
_ROOTS = "agentpause-roots"


class Roots:
    """Only over stdio. Callers over HTTP share one upstream, and must not choose what it may reach."""

    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._known = False

    async def changed(self, context: Context, params: object) -> None:
        self._known = False

    async def relay(self, context: Context, params: object) -> types.InputRequiredResult | None:
        """Returns what to answer instead, if the client must first be asked for them."""
        declared = context.session.client_capabilities
        if context.request or not (declared and declared.roots):
            return None
        if context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            if not self._known:
                with without_deprecations(), suppress(MCPError):
                    await self._upstream.set_roots((await context.session.list_roots()).roots)
                    self._known = True
        elif isinstance(params, types.InputResponseRequestParams):
            answer = (params.input_responses or {}).get(_ROOTS)
            if not isinstance(answer, types.ListRootsResult):
                return types.InputRequiredResult(input_requests={_ROOTS: types.ListRootsRequest()})
            await self._upstream.set_roots(answer.roots)
        return None


class Listeners:
    """The 2025-11-25 clients that have read a list, and are told when it changes. Later ones listen by themselves."""

    def __init__(self, upstream: Upstream) -> None:
        self._sessions: OrderedDict[str | None, ServerSession] = OrderedDict()
        self._telling: set[asyncio.Task[None]] = set()
        upstream.changes.subscribe(self._tell_all)

    def add(self, context: Context) -> None:
        if context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            name = context.request.headers.get("mcp-session-id") if context.request else None
            self._sessions[name] = context.session
            self._sessions.move_to_end(name)
            if len(self._sessions) > REMEMBERED_SESSIONS:
                self._sessions.popitem(last=False)

    def _tell_all(self, change: ServerEvent) -> None:
        for session in self._sessions.values():
            self._telling.add(task := asyncio.create_task(_tell(session, change)))
            task.add_done_callback(self._telling.discard)


async def _tell(session: ServerSession, change: ServerEvent) -> None:
    with suppress(Exception):  # it may be long gone
        if isinstance(change, ToolsListChanged):
            await session.send_tool_list_changed()
        elif isinstance(change, PromptsListChanged):
            await session.send_prompt_list_changed()
        else:
            await session.send_resource_list_changed()
