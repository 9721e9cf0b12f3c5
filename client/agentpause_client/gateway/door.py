"""Serving over HTTP, where each caller presents a `gateway` token of its own."""

import signal
import socket
from collections.abc import Collection, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from agentpause_client.gateway.admission import Admission, Caller, TurnedAway


class Service(Protocol):
    """What stands in front of one upstream."""

    path: str  # where it answers, below its entrance
    asks_each_time: bool  # whether every request becomes a step, at which the portal checks the caller's token

    def running(self) -> AbstractAsyncContextManager[None]: ...

    def token_in(self, headers: Headers) -> str: ...

    def refusal(self, status: int, why: str) -> Response: ...

    async def handle(self, caller: Caller, scope: Scope, receive: Receive, send: Send) -> None:
        """The scope's `root_path` is the entrance's."""


@dataclass(frozen=True)
class Entrance:
    listener: socket.socket
    root: str  # empty, or a slash and the upstream's name
    service: Service
    agents: Collection[str | None]


class Door:
    def __init__(self, entrances: Sequence[Entrance], admission: Admission, origins: Collection[str]) -> None:
        self._entrances = {(one.listener.getsockname()[1], one.root): one for one in entrances}
        self._admission = admission
        self._origins = origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        port, root = scope["server"][1], "/".join(scope["raw_path"].decode("latin-1").split("/")[:2])
        if not (entrance := self._entrances.get((port, "")) or self._entrances.get((port, root))):
            nowhere = PlainTextResponse("No upstream is here. Each is at /NAME, by its name in the config file.", 404)
            return await nowhere(scope, receive, send)
        service, headers = entrance.service, Headers(scope=scope)
        try:
            if any(origin not in self._origins for origin in headers.getlist("origin")):
                raise TurnedAway(403, "Pages from this origin may not call the gateway. Its --origin can allow them.")
            if service.path and scope["path"].removesuffix("/") != entrance.root + service.path:
                raise TurnedAway(404, f"The gateway is at {entrance.root}{service.path}.")
            token = service.token_in(headers)
            caller = await self._admission.admit(token, entrance.agents, recheck=not service.asks_each_time)
        except TurnedAway as turned:
            response = service.refusal(turned.status, str(turned))
            response.headers.update({"WWW-Authenticate": "Bearer"} if turned.status == 401 else {})
            return await response(scope, receive, send)
        return await service.handle(caller, {**scope, "root_path": entrance.root}, receive, send)

    async def serve(self) -> None:
        config = uvicorn.Config(
            self, lifespan="off", ws="none", log_config=None, server_header=False, timeout_graceful_shutdown=2
        )
        for stop in (signal.SIGINT, signal.SIGTERM):
            # uvicorn raises the signal again when it has stopped, which is before the calls under way are reported.
            signal.signal(stop, lambda number, frame: signal.signal(number, signal.SIG_DFL))
        await uvicorn.Server(config).serve(list({one.listener for one in self._entrances.values()}))
