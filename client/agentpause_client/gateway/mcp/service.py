"""One MCP server's place in the gateway, over stdio or streamable HTTP."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from agentpause_client.errors import UsageError
from agentpause_client.gateway.admission import Caller
from agentpause_client.gateway.config import McpSettings
from agentpause_client.gateway.mcp.server import Handlers, Line
from agentpause_client.gateway.mcp.sessions import Context
from agentpause_client.gateway.mcp.transports import by_command, by_url
from agentpause_client.gateway.mcp.upstream import Upstream
from agentpause_client.gateway.outcomes import UpstreamDown
from agentpause_client.gateway.relay import Relay, Target

_LINE = "agentpause.line"


class McpService:
    path, asks_each_time = "/mcp", False

    def __init__(self, name: str, settings: McpSettings) -> None:
        env = {variable: os.environ[variable] for variable in settings.env}
        transport = by_url(settings.url, settings.headers) if settings.url else by_command(settings.command, env)
        self._name, self._settings = name, settings
        self._upstream = Upstream(transport, settings.timeout, settings.scrubber())
        self._lines: dict[str, Line] = {}

    async def over_stdio(self, caller: Caller) -> None:
        async with self._connected() as handlers, stdio_server() as (reading, writing):
            self._line_of(caller)
            server = handlers.server()
            await server.run(reading, writing, server.create_initialization_options())

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._connected() as handlers:
            # With sessions, a 2025-11-25 client's cancellation reaches its call, whose answer then stays owed.
            self._manager = StreamableHTTPSessionManager(handlers.server())
            async with self._manager.run():
                yield

    def token_in(self, headers: Headers) -> str:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        return token.strip() if scheme.lower() == "bearer" else ""

    def refusal(self, status: int, why: str) -> Response:
        return PlainTextResponse(why, status)

    async def handle(self, caller: Caller, scope: Scope, receive: Receive, send: Send) -> None:
        line = self._line_of(caller)
        # The SDK lets only the `user` who began a 2025-11-25 session go on with it.
        user = AuthenticatedUser(AccessToken(token="", client_id=line.relay.name, scopes=[]))
        await self._manager.handle_request({**scope, "user": user, _LINE: line}, receive, send)

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[Handlers]:
        try:
            try:
                await self._upstream.tools()
            except UpstreamDown:
                advice = "Check its URL and headers." if self._settings.url else "Try its command alone, and see --env."
                which = f"The upstream server {self._name}".rstrip()
                raise UsageError(f"{which} did not start, or did not list its tools. {advice}") from None
            yield Handlers(self._upstream, self._line_in, self._settings.wait, self._settings.ask_destructive)
        finally:
            await asyncio.gather(*(line.close() for line in self._lines.values()))
            await self._upstream.close()

    def _line_of(self, caller: Caller) -> Line:
        if caller.token not in self._lines:
            settings = self._settings
            target = Target(
                kind="mcp",
                address=[settings.url] if settings.url else settings.command,
                conversation=self._name if settings.conversation is None else settings.conversation,
                intent=f"Use the tools of {self._name or self._upstream.name[:100]}, through the MCP gateway",
                tool_prefix=settings.tool_prefix,
            )
            self._lines[caller.token] = Line(Relay(target, caller), self._upstream)
        return self._lines[caller.token]

    def _line_in(self, context: Context) -> Line:
        line: Line = context.request.scope[_LINE] if context.request else next(iter(self._lines.values()))
        return line
