"""What is done for every request: its id, its proxy's headers, its metrics and its line in the log.

This runs on the event loop, and must cost microseconds while the access log is off.
"""

import logging
import os
import re
from functools import cache
from time import perf_counter
from typing import Any

from channels.routing import ProtocolTypeRouter
from prometheus_client import Counter, Gauge, Histogram

from agentpause import access_log
from agentpause.logs import request_id
from agentpause.proxies import Proxies

Message = dict[str, Any]

_WELL_FORMED_ID = re.compile(rb"[\w.:=-]{1,64}")
_KINDS = {"api": "api", "mcp": "api", "static": "static", "healthz": "probe", "livez": "probe", "metrics": "probe"}
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
_HUNG_UP = 499  # as nginx has it

_requests = Counter("agentpause_http_requests", "Requests that this process has answered.", ["kind", "status"])
_durations = Histogram("agentpause_http_request_duration_seconds", "The time to answer.", ["kind"], buckets=_BUCKETS)
_waiters = Gauge(
    "agentpause_waiters",
    "Long-polls and WebSockets that are open at this process.",
    ["kind"],
    multiprocess_mode="livesum",
)
_long_polls, _sockets = _waiters.labels("long_poll"), _waiters.labels("socket")


class ObservedRouter(ProtocolTypeRouter):  # type: ignore[misc]
    def __init__(self, application_mapping: dict[str, Any]) -> None:
        super().__init__(application_mapping)
        self._proxies = Proxies()

    async def __call__(self, scope: Message, receive: Any, send: Any) -> None:
        application = self.application_mapping[scope["type"]]
        if scope["type"] == "lifespan":
            await application(scope, receive, send)
            return
        started, headers = perf_counter(), dict(scope["headers"])
        given = headers.get(b"x-request-id", b"")
        identifier = given.decode() if _WELL_FORMED_ID.fullmatch(given) else os.urandom(16).hex()
        request_id.set(identifier)  # each request has a task, and so a context, of its own
        self._proxies.apply(scope, headers)
        del headers  # or each of many waiters would keep its copy
        kind = _KINDS.get(scope["path"][1:].partition("/")[0], "page") if scope["type"] == "http" else "socket"
        exchange = _Exchange(kind, identifier, receive, send)
        try:
            await application(scope, exchange.receive, exchange.send)
        except BaseException:
            exchange.status = exchange.status or 500
            raise
        finally:
            exchange.end()
            seconds, status = perf_counter() - started, exchange.status
            count, observe = _meters(exchange.kind, status)
            count()
            observe(seconds)
            if access_log.logger.isEnabledFor(logging.INFO):
                access_log.write(
                    scope, exchange.kind, status, seconds, scope["client"][0] if scope.get("client") else ""
                )


class _Exchange:
    __slots__ = ("_body_read", "_header", "_receive", "_send", "_waiting_in", "kind", "status")

    def __init__(self, kind: str, identifier: str, receive: Any, send: Any) -> None:
        self.kind, self.status = kind, 0
        self._header = (b"x-request-id", identifier.encode())
        self._receive, self._send = receive, send
        self._body_read = False
        self._waiting_in: Gauge | None = None

    async def receive(self) -> Message:
        # A handler that listens on after the body is waiting, and wants to know if its caller hangs up.
        if self._body_read and self.kind == "api" and not self.status:
            self.kind = "long_poll"
            self._wait_in(_long_polls)
        message: Message = await self._receive()
        self._body_read = not message.get("more_body")
        return message

    async def send(self, message: Message) -> None:
        match message["type"]:
            case "http.response.start":
                self.status = message["status"]
                message["headers"] = [*message.get("headers", ()), self._header]
            case "websocket.accept":
                self.status = 101
                message["headers"] = [*message.get("headers", ()), self._header]
                self._wait_in(_sockets)
            case "websocket.close":
                self.status = self.status or 403
        await self._send(message)

    def end(self) -> None:
        self.status = self.status or _HUNG_UP
        if self._waiting_in:
            self._waiting_in.dec()

    def _wait_in(self, gauge: Gauge) -> None:
        self._waiting_in = gauge
        gauge.inc()


@cache
def _meters(kind: str, status: int) -> tuple[Any, Any]:
    return _requests.labels(kind, str(status)).inc, _durations.labels(kind).observe
