"""The API's own ASGI handler.

Django's stock handler gives each request a new thread and database connection, and a waiting view keeps
both. Here views run in a fixed pool, with no middleware, and a long-poll waits as a plain coroutine.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, cast

from django.conf import settings
from django.http import HttpResponse

from approvals.api import bodies, dispatch, lanes, problems
from approvals.api.threads import Kind, Threads
from approvals.commands import reading
from approvals.live.hub import hub
from approvals.live.topics import Wait
from approvals.shares import READING_SECONDS, Full, Shares

Scope = dict[str, Any]
_PIECE = 64 * 1024
_UNREAD_BY_A_TOKEN, _UNREAD_IN_ALL = 32 * 2**20, 256 * 2**20
_A_RUN = re.compile(r"/api/v1/runs/[^/]+/?")


class ApiApplication:
    def __init__(self) -> None:
        self._threads = Threads()
        self._lanes = lanes.Lanes()
        self._waiters = Shares(settings.AGENTPAUSE_MAX_WAITERS // 2, settings.AGENTPAUSE_MAX_WAITERS)
        self._unread = Shares(_UNREAD_BY_A_TOKEN, _UNREAD_IN_ALL)

    async def __call__(self, scope: Scope, receive: Any, send: Any) -> None:
        authorization = dict(scope["headers"]).get(b"authorization", b"")
        lane = self._lanes.of(authorization)
        if not lane.admits():
            rate = f"This token may make {settings.AGENTPAUSE_RATE_LIMIT} requests a second (AGENTPAUSE_RATE_LIMIT)."
            await send_answer(problems.slow_down("rate_limited", rate), send)
            return
        try:
            async with bodies.held(scope, receive, settings.AGENTPAUSE_MAX_BODY_BYTES, lane.budget) as body:
                response = await self._respond(lane, partial(self._ask, scope, body, authorization), receive)
        except bodies.Refused as refused:
            response = refused.response
        except ConnectionAbortedError:
            return
        except Full:
            response = problems.slow_down("too_many_waiting", "Too many requests are waiting (AGENTPAUSE_MAX_WAITERS).")
        if len(response.content) <= _PIECE:
            await send_answer(response, send)
            return
        try:
            with self._unread.taken(lane, len(response.content)):
                await send_answer(response, send)
        except Full:
            del response
            await send_answer(problems.slow_down("too_much_at_once", "Too many large answers are unread."), send)

    async def _respond(
        self, lane: lanes.Lane, ask: Callable[..., Awaitable[HttpResponse]], receive: Any
    ) -> HttpResponse:
        """Ask the view, and ask again each time that what a provisional answer waits for may have happened."""
        loop, seen = asyncio.get_running_loop(), hub.generation
        started = loop.time()
        response: HttpResponse | None = await ask()
        wait: Wait | None = getattr(response, "wait", None)
        if wait is None:
            return cast(HttpResponse, response)
        hangup = asyncio.ensure_future(receive())
        try:
            with self._waiters.taken(lane), hub.subscribe([wait.topic], since=seen) as subscription:
                hangup.add_done_callback(lambda _: subscription.wake())
                while not hub.closing and (left := started + wait.seconds - loop.time()) > 0:
                    if response is not None and len(response.content) > bodies.SMALL_BYTES:
                        response = None  # too large to keep for each of many waiters
                    if not await subscription.changes(timeout=left) or hub.closing:
                        break
                    if not hasattr(response := await ask(hung_up=hangup.done), "wait"):
                        break
            return response or await ask(hung_up=hangup.done)
        finally:
            hangup.cancel()

    async def _ask(
        self, scope: Scope, body: bytes, authorization: bytes, hung_up: Callable[[], bool] = bool
    ) -> HttpResponse:
        lane = self._lanes.of(authorization)
        is_known = self._lanes.is_a_tokens(lane)
        async with lane.turns:
            # A claim answered to nobody would hold its run until the run was lost.
            if hung_up():
                raise ConnectionAbortedError
            view = partial(dispatch.answer, scope, body)
            response = await self._threads.answer(view, _kind(scope, body) if is_known else "other")
        if not is_known and getattr(response, "authenticated", False):
            self._lanes.welcome(authorization)
        return response


def _kind(scope: Scope, body: bytes) -> Kind:
    if scope["method"] == "POST":
        return "small write" if len(body) <= bodies.SMALL_BYTES and not reading.may_be_slow(body) else "other"
    return "long-poll" if b"wait=" in scope["query_string"] and _A_RUN.fullmatch(scope["path"]) else "other"


async def send_answer(response: HttpResponse, send: Any) -> None:
    headers = [(name.encode(), value.encode("latin-1")) for name, value in response.items()]
    headers += [(b"Cache-Control", b"no-store"), (b"X-Content-Type-Options", b"nosniff")]
    if response.status_code not in (204, 304) and "Content-Length" not in response:
        headers.append((b"Content-Length", b"%d" % len(response.content)))
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
    content = response.content
    if len(content) <= _PIECE:
        await send({"type": "http.response.body", "body": content})
        return
    # The server waits for room before each piece, and would otherwise keep all of it for a reader that never reads.
    with suppress(TimeoutError):
        for start in range(0, len(content), _PIECE):
            async with asyncio.timeout(READING_SECONDS):
                await send({"type": "http.response.body", "body": content[start : start + _PIECE], "more_body": True})
        await send({"type": "http.response.body"})
