"""The API's own ASGI handler.

Django's stock handler gives each request a new thread and database connection, and a waiting view keeps
both. Here views run in a fixed pool, with no middleware, and a long-poll waits as a plain coroutine.
"""

import asyncio
import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

from django.conf import settings
from django.core import signals
from django.core.handlers.asgi import ASGIRequest
from django.core.handlers.base import BaseHandler
from django.core.handlers.exception import convert_exception_to_response
from django.http import HttpResponse

from approvals.api import problems
from approvals.live.hub import hub
from approvals.live.topics import Wait

Scope = dict[str, Any]
THREADS = 8


class _Views(BaseHandler):
    def __init__(self) -> None:
        self._view_middleware: list[Any] = []
        self._template_response_middleware: list[Any] = []
        self._exception_middleware: list[Any] = []
        self._middleware_chain = convert_exception_to_response(self._get_response)  # type: ignore[attr-defined]

    def answer(self, scope: Scope, body: bytes) -> HttpResponse:
        # These signals are what replaces a connection that the database has dropped.
        signals.request_started.send(sender=type(self), scope=scope)
        try:
            request = ASGIRequest(scope, io.BytesIO(body))
            request.META["CONTENT_LENGTH"] = str(len(body))
            request.urlconf = "approvals.api.urls"
            return self.get_response(request)  # type: ignore[return-value]
        finally:
            signals.request_finished.send(sender=type(self))


class ApiApplication:
    def __init__(self) -> None:
        self._views = _Views()
        self._pool = ThreadPoolExecutor(THREADS, thread_name_prefix="api")

    async def __call__(self, scope: Scope, receive: Any, send: Any) -> None:
        try:
            body = await _read_body(scope, receive)
            if body is None:
                response = problems.too_large(settings.AGENTPAUSE_MAX_BODY_BYTES)
            else:
                response = await self._respond(scope, body, receive)
        except ConnectionAbortedError:
            return
        if response.status_code not in (204, 304):
            response["Content-Length"] = len(response.content)
        response["Cache-Control"] = "no-store"
        response["X-Content-Type-Options"] = "nosniff"
        headers = [(name.encode(), value.encode("latin-1")) for name, value in response.items()]
        await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
        await send({"type": "http.response.body", "body": response.content})

    async def _respond(self, scope: Scope, body: bytes, receive: Any) -> HttpResponse:
        """Ask the view, and ask again each time that what a provisional answer waits for may have happened."""
        loop, seen = asyncio.get_running_loop(), hub.generation
        started = loop.time()
        response = await loop.run_in_executor(self._pool, self._views.answer, scope, body)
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
                # A claim answered to nobody would hold its run until the run was lost.
                if hangup.done():
                    raise ConnectionAbortedError
                if not hub.closing:
                    response = await loop.run_in_executor(self._pool, self._views.answer, scope, body)
        return response


async def _read_body(scope: Scope, receive: Any) -> bytes | None:
    """None if it is over the limit, in which case the rest is left unread."""
    limit = settings.AGENTPAUSE_MAX_BODY_BYTES
    if int(dict(scope["headers"]).get(b"content-length", 0)) > limit:
        return None
    body = bytearray()
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ConnectionAbortedError
        body += message.get("body", b"")
        if len(body) > limit:
            return None
        if not message.get("more_body"):
            return bytes(body)
