"""The MCP server behind the gateway. It is sent a call, and nothing else of the caller's but its roots.

No answer leaves here with the gateway's credential in it.
"""

import asyncio
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, cast

import httpx2
from mcp import Client, MCPError, types
from mcp.client import NotificationFilter
from mcp.server.subscriptions import InMemorySubscriptionBus
from mcp.shared.dispatcher import ProgressFnT
from mcp.shared.exceptions import MCPDeprecationWarning, SessionNotFoundError
from mcp.shared.subscriptions import event_from_wire
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from agentpause_client.adapters.core import Failed
from agentpause_client.execution.scope import Step
from agentpause_client.gateway.credentials import Scrubber
from agentpause_client.gateway.mcp import catalogue
from agentpause_client.gateway.mcp.transports import Transport
from agentpause_client.gateway.outcomes import UpstreamDown
from agentpause_client.values import Json

logger = logging.getLogger("agentpause_client")
CONNECT_SECONDS = 60
IDEMPOTENCY_KEY, GRANT = "agentpause/idempotencyKey", "agentpause/grant"
# With these a server says that it never began. Any other error may have come after the effect: servers send -32602
# for a bad result too, and pass on the -32601 of a request that their tool made.
_REJECTIONS = (types.HEADER_MISMATCH, types.URL_ELICITATION_REQUIRED)
_TURNED_AWAY = {401: "does not accept the gateway's credentials", 403: "forbids this", 429: "has had too many calls"}


class Upstream:
    def __init__(self, transport: Transport, timeout: float, scrubber: Scrubber) -> None:
        self._scrub = scrubber.of_json
        self.name = "an MCP server"
        self.instructions: str | None = None
        self.capabilities = types.ServerCapabilities()
        self.changes = InMemorySubscriptionBus()
        self._transport = transport
        self._timeout = timeout
        self._client: Client | None = None
        self._holder: asyncio.Task[None] | None = None
        self._closing = asyncio.Event()
        self._lock = asyncio.Lock()
        self._tools: dict[str, types.Tool] = {}
        self._roots: list[types.Root] | None = None
        self._statuses: dict[str, list[int]] = {}  # of each call under way, by its idempotency key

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
                    if not self._statuses:
                        await self.close()
                    if not may_be_stale:
                        logger.warning("The upstream server is not answering: %s", self._scrub(_cause(error)))
                        raise UpstreamDown from error
                    may_be_stale = False

    async def tool(self, name: str) -> types.Tool | None:
        return self._tools.get(name) or (await self.tools()).get(name)

    async def connection(self) -> Client:
        """For a listing, which needs nobody's leave."""
        await self.tools()
        assert self._client
        return self._client

    async def set_roots(self, roots: list[types.Root]) -> None:
        """A server learns that its client has roots only as they connect."""
        async with self._lock:
            before, self._roots = self._roots, roots
            if before is None:
                await self.close()
            elif before != roots and self._client and self._client.protocol_version not in MODERN_PROTOCOL_VERSIONS:
                with without_deprecations():
                    await self._client.send_roots_list_changed()

    async def call(self, tool: str, args: Json, step: Step, progress: ProgressFnT | None = None) -> Json:
        """A result with `isError` is a result: the tool ran, and may have had part of its effect."""
        if self._client is None:
            raise UpstreamDown
        grant = {GRANT: step.grant} if step.grant else {}
        meta = cast(types.RequestParamsMeta, {IDEMPOTENCY_KEY: step.idempotency_key} | grant)
        statuses = self._statuses[step.idempotency_key] = []
        result: types.Result
        try:
            if tool == catalogue.READ_RESOURCE:
                result = await self._client.read_resource(args["uri"], meta=meta)
            elif tool == catalogue.GET_PROMPT:
                result = await self._client.get_prompt(args["name"], args.get("arguments"), meta=meta)
            else:
                result = await self._client.call_tool(tool, args, self._timeout, progress, meta=meta)
        except MCPError as error:
            # After a first round, in which the tool asked for input, it has begun.
            if len(statuses) <= 1:
                if isinstance(error, SessionNotFoundError):
                    raise UpstreamDown from error
                if not statuses and isinstance(error.__cause__, httpx2.ConnectError):
                    raise UpstreamDown from error
                if statuses and (why := _TURNED_AWAY.get(statuses[0])):
                    raise UpstreamDown(f"{why} (HTTP {statuses[0]})") from error
            if error.code in _REJECTIONS:
                raise Failed(f"{error.message} {error.data or ''}".strip()) from error
            raise
        finally:
            self._statuses.pop(step.idempotency_key, None)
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
        self.instructions, self.capabilities = client.instructions, client.server_capabilities
        return client

    async def _hold(self, connected: asyncio.Future[Client], closing: asyncio.Event) -> None:
        """The SDK's client must be left by the task that entered it, which therefore is no request's."""
        try:
            client = Client(
                self._transport(self._note_status),
                cache=None,
                validate_tool_results=False,  # the caller does. Here, a mismatch would put a call that ran in doubt
                read_timeout_seconds=CONNECT_SECONDS,
                list_roots_callback=None if self._roots is None else self._list_roots,
                message_handler=self._on_message,
                middleware=[_only_fitting_tools, self._scrubbed, NotificationFilter(self._scrubbed_notification)],
            )
            async with client:
                if not connected.done():
                    connected.set_result(client)
                    listening = asyncio.create_task(_listen(client))
                    await closing.wait()
                    listening.cancel()
        except Exception as error:
            if not connected.done():
                connected.set_exception(error)

    async def _scrubbed(self, message: Any, call_next: Any) -> Any:
        """Every result and error, before the caller, the portal or the log can see it."""
        try:
            return self._scrub(await call_next(message))
        except MCPError as error:
            error.args = tuple(self._scrub([*error.args]))
            error.error.message, error.error.data = self._scrub([error.message, error.data])
            raise

    def _scrubbed_notification(self, message: Any) -> Any:
        return replace(message, params=self._scrub(dict(message.params)))

    def _note_status(self, response: httpx2.Response) -> None:
        for key, statuses in self._statuses.items():
            if not response.is_redirect and key.encode() in response.request.content:
                statuses.append(response.status_code)

    async def _list_roots(self, context: Any) -> types.ListRootsResult:
        return types.ListRootsResult(roots=self._roots or [])

    async def _on_message(self, message: Any) -> None:
        method = getattr(message, "method", "")
        if method.endswith("/list_changed") and (change := event_from_wire(method, None)):
            self._tools = {}
            await self.changes.publish(change)


@contextmanager
def without_deprecations() -> Iterator[None]:
    """MCP has deprecated roots, which filesystem servers still need."""
    with warnings.catch_warnings(action="ignore", category=MCPDeprecationWarning):
        yield


async def _listen(client: Client) -> None:
    """From 2026-07-28 on, a server tells of changes only on a stream that is kept open. They reach `_on_message`."""
    kinds = ("tools", "prompts", "resources")
    wanted = {f"{kind}_list_changed": True for kind in kinds if getattr(client.server_capabilities, kind)}
    while client.protocol_version in MODERN_PROTOCOL_VERSIONS:
        with suppress(Exception):
            async with client.listen(**wanted) as changes:  # type: ignore[arg-type]
                async for _ in changes:
                    pass
        await asyncio.sleep(CONNECT_SECONDS)


async def _only_fitting_tools(message: Any, call_next: Any) -> Any:
    result = await call_next(message)
    if message.method != "tools/list" or not isinstance(result.get("tools"), list):
        return result
    return {**result, "tools": catalogue.fitting(result["tools"], message.context.protocol_version)}


async def _list(client: Client) -> dict[str, types.Tool]:
    """With the reads, whose names no tool can take."""
    tools: list[types.Tool] = []
    offers = client.server_capabilities
    if offers.tools or not (offers.resources or offers.prompts):
        page = await client.list_tools()
        tools += page.tools
        while page.next_cursor:
            page = await client.list_tools(cursor=page.next_cursor)
            tools += page.tools
    return {tool.name: tool for tool in tools} | catalogue.READS


def _cause(error: BaseException) -> str:
    return _cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else f"{type(error).__name__}: {error}"
