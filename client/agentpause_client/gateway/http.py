"""Serving over streamable HTTP, where each caller presents a `gateway` token of its own."""

import asyncio
import signal
import socket
from collections.abc import Collection

import uvicorn
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from agentpause_client.errors import Unavailable, UsageError
from agentpause_client.gateway.admission import Admission
from agentpause_client.gateway.relay import Gateway
from agentpause_client.gateway.server import Caller, Handlers
from agentpause_client.gateway.sessions import Context

_CALLER = "agentpause.caller"


class _TurnedAway(Exception):
    def __init__(self, status: int, why: str) -> None:
        self.response = PlainTextResponse(why, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)


def caller_of(context: Context) -> Caller:
    assert context.request, "every request has passed the door"
    caller: Caller = context.request.scope[_CALLER]
    return caller


class Door:
    def __init__(self, gateway: Gateway, admission: Admission, origins: Collection[str]) -> None:
        self._gateway = gateway
        self._admission = admission
        self._origins = origins
        self._callers: dict[str, Caller] = {}

    def guarding(self, inner: ASGIApp) -> ASGIApp:
        async def application(scope: Scope, receive: Receive, send: Send) -> None:
            try:
                caller = await self._admit(scope)
            except _TurnedAway as refusal:
                return await refusal.response(scope, receive, send)
            # The SDK lets only the `user` who began a 2025-11-25 session go on with it.
            user = AuthenticatedUser(AccessToken(token="", client_id=caller.relay.name, scopes=[]))
            return await inner({**scope, "user": user, _CALLER: caller}, receive, send)

        return application

    async def close(self) -> None:
        await asyncio.gather(*(caller.close() for caller in self._callers.values()))
        await self._admission.close()

    async def _admit(self, scope: Scope) -> Caller:
        headers = Headers(scope=scope)
        if any(origin not in self._origins for origin in headers.getlist("origin")):
            raise _TurnedAway(403, "Pages from this origin may not call the gateway. Its --origin can allow them.")
        if scope["path"] not in ("/mcp", "/mcp/"):
            raise _TurnedAway(404, "The gateway is at /mcp.")
        scheme, _, token = headers.get("authorization", "").partition(" ")
        token = token.strip() if scheme.lower() == "bearer" else ""
        try:
            await self._check(token)
        except (Unavailable, UsageError) as trouble:
            # In an outage a known caller gets in, to be told that its call is held. It is checked before any claim.
            if token not in self._callers:
                raise _TurnedAway(503, str(trouble)) from None
        if token not in self._callers:
            self._callers[token] = Caller(self._gateway, token, self._admission)
        return self._callers[token]

    async def _check(self, token: str) -> None:
        if (terms := await self._admission.terms(token)) is None:
            raise _TurnedAway(401, "Send a valid token of the scope `gateway`, as `Authorization: Bearer TOKEN`.")
        if why := await self._admission.why_not(terms):
            raise _TurnedAway(403, why)


async def serve(handlers: Handlers, door: Door, listener: socket.socket) -> None:
    # With sessions, a 2025-11-25 client's cancellation reaches its call, whose answer then stays owed.
    manager = StreamableHTTPSessionManager(handlers.server())
    application = door.guarding(manager.handle_request)
    config = uvicorn.Config(application, lifespan="off", ws="none", log_config=None, timeout_graceful_shutdown=2)
    for stop in (signal.SIGINT, signal.SIGTERM):
        # uvicorn raises the signal again when it has stopped, which is before the calls under way are reported.
        signal.signal(stop, lambda number, frame: signal.signal(number, signal.SIG_DFL))
    try:
        async with manager.run():
            await uvicorn.Server(config).serve([listener])
    finally:
        await door.close()
