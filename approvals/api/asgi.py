"""The API's own ASGI handler.

Django's stock handler gives each request a new thread and database connection, and a waiting view keeps
both. Here views run in a fixed pool, with no middleware, and a long-poll waits as a plain coroutine.
"""

import asyncio
import io
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from django.conf import settings
from django.core.handlers.asgi import ASGIRequest
from django.core.handlers.base import BaseHandler
from django.core.handlers.exception import convert_exception_to_response
from django.http import HttpResponse

from approvals.api import lanes, problems
from approvals.api.threads import Threads
from approvals.live.hub import hub
from approvals.live.topics import Wait

Scope = dict[str, Any]
BODY_SECONDS = 60


class Views(BaseHandler):
    def __init__(self) -> None:
        self._view_middleware: list[Any] = []
        self._template_response_middleware: list[Any] = []
        self._exception_middleware: list[Any] = []
        self._middleware_chain = convert_exception_to_response(self._get_response)  # type: ignore[attr-defined]

    def answer(self, scope: Scope, body: bytes) -> HttpResponse:
        request = ASGIRequest(scope, io.BytesIO(body))
        request.META["CONTENT_LENGTH"] = str(len(body))
        request.urlconf = "approvals.api.urls"
        response: Any = self.get_response(request)
        response.authenticated = getattr(request, "user", None) is not None
        # DRF's answer refers to its request, and a waiter would keep all that for as long as it waits.
        response.renderer_context = response.data = None
        return response  # type: ignore[no-any-return]


class _Refused(Exception):
    def __init__(self, response: HttpResponse) -> None:
        self.response = response


class ApiApplication:
    def __init__(self) -> None:
        self._views = Views()
        self._threads = Threads()
        self._lanes = lanes.Lanes()

    async def __call__(self, scope: Scope, receive: Any, send: Any) -> None:
        try:
            response = await self._admit(scope, receive)
        except _Refused as refused:
            response = refused.response
        except ConnectionAbortedError:
            return
        headers = [(name.encode(), value.encode("latin-1")) for name, value in response.items()]
        headers += [(b"Cache-Control", b"no-store"), (b"X-Content-Type-Options", b"nosniff")]
        if response.status_code not in (204, 304) and "Content-Length" not in response:
            headers.append((b"Content-Length", b"%d" % len(response.content)))
        await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
        await send({"type": "http.response.body", "body": response.content})

    async def _admit(self, scope: Scope, receive: Any) -> HttpResponse:
        headers = dict(scope["headers"])
        authorization = headers.get(b"authorization", b"")
        lane, body = self._lanes.of(authorization), bytearray()
        if int(headers.get(b"content-length", 0)) > settings.AGENTPAUSE_MAX_BODY_BYTES:
            return problems.too_large(settings.AGENTPAUSE_MAX_BODY_BYTES)
        if not lane.admits():
            rate = settings.AGENTPAUSE_RATE_LIMIT
            return _slow_down("rate_limited", f"This token may make {rate} requests a second (AGENTPAUSE_RATE_LIMIT).")
        try:
            await self._read_into(body, lane, receive)
            return await self._respond(scope, bytes(body), authorization, receive)
        finally:
            self._lanes.resize_body(lane, len(body), 0)

    async def _read_into(self, body: bytearray, lane: lanes.Lane, receive: Any) -> None:
        """What follows a refusal is left unread."""
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while (message := await receive())["type"] != "http.disconnect":
                    size = len(body)
                    body += message.get("body", b"")
                    fits = self._lanes.resize_body(lane, size, len(body))
                    if len(body) > settings.AGENTPAUSE_MAX_BODY_BYTES:
                        raise _Refused(problems.too_large(settings.AGENTPAUSE_MAX_BODY_BYTES))
                    if not fits:
                        raise _Refused(_slow_down("too_much_at_once", "Too many large bodies are under way."))
                    if not message.get("more_body"):
                        return
        except TimeoutError:
            raise _Refused(problems.problem(408, "too_slow", f"A body must arrive in {BODY_SECONDS} s.")) from None
        raise ConnectionAbortedError

    async def _respond(self, scope: Scope, body: bytes, authorization: bytes, receive: Any) -> HttpResponse:
        """Ask the view, and ask again each time that what a provisional answer waits for may have happened."""
        loop, seen = asyncio.get_running_loop(), hub.generation
        started = loop.time()
        response = await self._ask(scope, body, authorization)
        wait: Wait | None = getattr(response, "wait", None)
        if wait is None:
            return response
        with ExitStack() as stack:
            subscription = stack.enter_context(hub.subscribe([wait.topic], since=seen))
            hangup = asyncio.ensure_future(receive())
            hangup.add_done_callback(lambda _: subscription.wake())
            stack.callback(hangup.cancel)
            while hasattr(response, "wait") and not hub.closing and loop.time() < started + wait.seconds:
                await subscription.changes(timeout=started + wait.seconds - loop.time())
                if not hub.closing:
                    response = await self._ask(scope, body, authorization, hung_up=hangup.done)
        return response

    async def _ask(
        self, scope: Scope, body: bytes, authorization: bytes, hung_up: Callable[[], bool] = bool
    ) -> HttpResponse:
        lane = self._lanes.of(authorization)
        is_known = lane is not self._lanes.strangers
        async with lane.turns:
            # A claim answered to nobody would hold its run until the run was lost.
            if hung_up():
                raise ConnectionAbortedError
            is_small_write = is_known and scope["method"] == "POST" and lanes.is_small(body)
            response = await self._threads.answer(
                lambda: self._views.answer(scope, body), is_small_write=is_small_write
            )
        if not is_known and getattr(response, "authenticated", False):
            self._lanes.welcome(authorization)
        return response


def _slow_down(code: str, detail: str) -> HttpResponse:
    response = problems.problem(429, code, f"{detail} It is safe to send the request again.")
    response["Retry-After"] = "1"
    return response
