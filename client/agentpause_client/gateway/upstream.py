"""The MCP server behind the gateway. It is sent a tool's name and arguments, and nothing else of the caller's."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, cast

import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import SessionNotFoundError

from agentpause_client.adapters.core import Failed
from agentpause_client.values import Json

logger = logging.getLogger("agentpause_client")
CONNECT_SECONDS = 60
IDEMPOTENCY_KEY = "agentpause/idempotencyKey"
# With these a server says that it never began. Any other error may have come after the effect.
_REJECTIONS = (types.METHOD_NOT_FOUND, types.INVALID_PARAMS, types.HEADER_MISMATCH)


class UpstreamDown(Exception):
    """The call was not sent."""


def by_command(command: list[str], env: dict[str, str]) -> Callable[[], Any]:
    """Besides `env`, the SDK gives the child only HOME, PATH and the like."""
    return lambda: stdio_client(StdioServerParameters(command=command[0], args=command[1:], env=env))


def by_url(url: str, headers: dict[str, str]) -> Callable[[], Any]:
    @asynccontextmanager
    async def transport() -> AsyncIterator[Any]:
        async with (
            httpx2.AsyncClient(headers=headers, timeout=httpx2.Timeout(None, connect=10)) as http,
            streamable_http_client(
                url, http_client=http, max_sse_event_size=None, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams

    return transport


class Upstream:
    def __init__(self, transport: Callable[[], Any], timeout: float) -> None:
        self.name = "an MCP server"
        self.instructions: str | None = None
        self._transport = transport
        self._timeout = timeout
        self._client: Client | None = None
        self._holder: asyncio.Task[None] | None = None
        self._closing = asyncio.Event()
        self._lock = asyncio.Lock()
        self._tools: dict[str, types.Tool] = {}
        self._in_flight = 0

    async def tools(self) -> dict[str, types.Tool]:
        """Asked before each claim, so that a connection which died while idle puts no call in doubt."""
        async with self._lock:
            may_be_stale = self._client is not None
            while True:
                try:
                    async with asyncio.timeout(CONNECT_SECONDS):
                        self._tools = await _list(self._client or await self._connect())
                    return self._tools
                except Exception as error:
                    if not self._in_flight:
                        await self.close()
                    if not may_be_stale:
                        logger.warning("The upstream server is not answering: %s", _cause(error))
                        raise UpstreamDown from error
                    may_be_stale = False

    async def tool(self, name: str) -> types.Tool | None:
        return self._tools.get(name) or (await self.tools()).get(name)

    async def call(self, tool: str, args: Json, idempotency_key: str) -> Json:
        """A result with `isError` is a result: the tool ran, and may have had part of its effect."""
        if self._client is None:
            raise UpstreamDown
        meta = cast(types.RequestParamsMeta, {IDEMPOTENCY_KEY: idempotency_key})
        self._in_flight += 1
        try:
            result = await self._client.call_tool(tool, args, self._timeout, meta=meta)
        except MCPError as error:
            if isinstance(error, SessionNotFoundError) or isinstance(error.__cause__, httpx2.ConnectError):
                raise UpstreamDown from error
            if error.code in _REJECTIONS:
                raise Failed(error.message) from error
            raise
        finally:
            self._in_flight -= 1
        result.meta = {name: value for name, value in (result.meta or {}).items() if name != types.SERVER_INFO_META_KEY}
        return result.model_dump(mode="json", by_alias=True, exclude_unset=True)

    async def close(self) -> None:
        holder, self._holder, self._client = self._holder, None, None
        if holder:
            self._closing.set()
            await asyncio.wait([holder])

    async def _connect(self) -> Client:
        await self.close()
        connected: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._closing = asyncio.Event()
        self._holder = asyncio.create_task(self._hold(connected, self._closing))
        self._client = client = await connected
        self.name = (client.server_info and client.server_info.name) or self.name
        self.instructions = client.instructions
        return client

    async def _hold(self, connected: asyncio.Future[Client], closing: asyncio.Event) -> None:
        """The SDK's client must be left by the task that entered it, which therefore is no request's."""
        try:
            # The caller validates results. Here, a mismatch would put a call that ran in doubt.
            client = Client(
                self._transport(), cache=None, validate_tool_results=False, read_timeout_seconds=CONNECT_SECONDS
            )
            async with client:
                if not connected.done():
                    connected.set_result(client)
                    await closing.wait()
        except Exception as error:
            if not connected.done():
                connected.set_exception(error)


async def _list(client: Client) -> dict[str, types.Tool]:
    page = await client.list_tools()
    tools = page.tools
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return {tool.name: tool for tool in tools}


def _cause(error: BaseException) -> str:
    return _cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else f"{type(error).__name__}: {error}"
