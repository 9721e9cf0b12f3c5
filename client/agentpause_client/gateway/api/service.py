"""One HTTP API's place in the gateway. Every request is a step."""

import asyncio
import re
import time
from base64 import b64decode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta

from starlette.background import BackgroundTask
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from agentpause_client import keys
from agentpause_client.adapters.core import Call, Conversation
from agentpause_client.drivers import ASYNCIO
from agentpause_client.errors import Refused, Unavailable
from agentpause_client.gateway.admission import Caller
from agentpause_client.gateway.api import replies, requests
from agentpause_client.gateway.api.upstream import RequestErrand, Upstream
from agentpause_client.gateway.config import ApiSettings
from agentpause_client.gateway.notes import KEY
from agentpause_client.gateway.relay import Answered, Held, Relay, Target, call_id_of
from agentpause_client.gateway.validation import Misfit, Uncheckable
from agentpause_client.holds import OutcomeUnknown
from agentpause_client.steps.terms import ToolOptions
from agentpause_client.values import encode

MOST_BODY_BYTES = 2**20
_TOKEN = re.compile(r"ap_[0-9a-f]+_[0-9a-f]+")
_LOOK_AGAIN_SECONDS = 3600  # less than any API remembers a key for


class _Line:
    """One caller's line to the upstream."""

    def __init__(self, relay: Relay) -> None:
        self.relay = relay
        self.keys: dict[str, str] = {}  # the notes of the kind KEY that may not have been stored yet
        self._doubts: dict[str, datetime] = {}
        self._look_at = 0.0

    async def in_doubt_since(self, call: Call) -> datetime | None:
        """It may miss a doubt that is less than an hour old."""
        if time.monotonic() >= self._look_at or call.id in self._doubts:
            self._doubts = {
                call_id_of(step): datetime.fromisoformat(attempt["granted_at"])
                for step in await (await self.relay.read()).steps(ASYNCIO)
                for attempt in reversed(step["attempts"])
                if step["state"] != "done" and attempt["outcome"] in (None, "unknown")
            }
            self._look_at = time.monotonic() + _LOOK_AGAIN_SECONDS
        return self._doubts.get(call.id)


class ApiService:
    path, asks_each_time = "", True

    def __init__(self, name: str, settings: ApiSettings) -> None:
        self._name, self._settings, self._mapping = name, settings, settings.mapping
        self._upstream = Upstream(settings)
        self._key_header = self._mapping.idempotency.header if self._mapping.idempotency else "Idempotency-Key"
        self._own_headers = {header.lower() for header in (*settings.headers, self._key_header)}
        self._lines: dict[str, _Line] = {}
        self._tools: dict[str, ToolOptions] = {settings.tool_prefix + f"{name}.read": {"read_only": True}}
        for tool, route in self._mapping.routes.items():
            if route.only_reads:
                self._tools[settings.tool_prefix + tool] = {"read_only": True}
            elif self._mapping.idempotency and route.method in ("POST", "PATCH"):  # such keys are for these alone
                self._tools[settings.tool_prefix + tool] = {"retry_safe": True}

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            await asyncio.gather(*(line.relay.close() for line in self._lines.values()))
            await self._upstream.close()

    def token_in(self, headers: Headers) -> str:
        """Wherever the SDK puts what it takes for the API's credential."""
        sent = " ".join(headers.get(name, "") for name in ("authorization", *self._settings.headers))
        with suppress(ValueError):
            if basic := re.match(r"(?i)basic (\S+)", sent):
                sent += " " + b64decode(basic[1]).decode()
        return found[0] if (found := _TOKEN.search(sent)) else ""

    def refusal(self, status: int, why: str) -> Response:
        return replies.refused(428 if status == 503 else status, why)

    async def handle(self, caller: Caller, scope: Scope, receive: Receive, send: Send) -> None:
        with suppress(ClientDisconnect):
            response = await self._respond(caller, Request(scope, receive))
            await response(scope, receive, send)

    async def _respond(self, caller: Caller, request: Request) -> Response:
        scope, body = request.scope, bytearray()
        async for piece in request.stream():
            body += piece
            if len(body) > MOST_BODY_BYTES:
                return replies.refused(413, f"Its body is larger than {MOST_BODY_BYTES // 2**20} MB.")
        target = scope["raw_path"].removeprefix(scope["root_path"].encode()), scope["query_string"]
        try:
            asked = requests.read(
                self._mapping, request.method, *target, request.headers, bytes(body), self._own_headers
            )
            if caller.token.encode() in encode([asked.args, asked.headers]):
                raise ValueError("it holds the gateway token, which must not go upstream")
        except ValueError as fault:
            return replies.refused(400, f"The gateway cannot be sure how the API would read it: {fault}.")
        except (Misfit, Uncheckable) as misfit:
            return replies.refused(400, str(misfit))
        here = f"{request.url.scheme}://{request.url.netloc}{scope['root_path']}"
        try:
            return await self._govern(self._line_of(caller), request, asked, here)
        except (Unavailable, Refused) as stop:
            return replies.of_hold(Held(stop), None, self._settings.api, here)

    async def _govern(self, line: _Line, request: Request, asked: requests.Asked, here: str) -> Response:
        relay, errand = line.relay, RequestErrand(self._upstream, asked)
        tool = self._settings.tool_prefix + (asked.tool or f"{self._name}.{'read' if asked.only_reads else 'write'}")
        # Without the gateway, the caller's own key would have made a retry safe. So it must still.
        own_key = None if asked.only_reads else request.headers.get(self._key_header)
        key = keys.derived(tool, [own_key, asked.args]) if own_key else ""
        while True:
            seen = await relay.read(quick=True)
            known = line.keys.get(key) or (note.value if (note := seen.note(KEY, key)) else None)
            call_id = known or relay.identify(seen, tool, asked.args)
            call = relay.call(call_id, tool, asked.args, ask=not (asked.tool or asked.only_reads))
            outcome = await self._too_late(line, seen, call) or await relay.hold(
                call, errand, self._settings.wait, seen
            )
            if isinstance(outcome, Held):
                return replies.of_hold(outcome, errand.reply, self._settings.api, here)
            if not (asked.only_reads and outcome.answer.ran and not outcome.sent_in):
                break
            await self._note(line, seen, call, outcome, "")  # an earlier read's answer would be out of date
        response = replies.of_answer(outcome, errand.reply, self._settings.api, here)
        if not await request.is_disconnected():
            relay.mark_delivered(call)
            if key := key if outcome.answer.ran and not known else "":
                line.keys[key] = call.id
            # After the answer. If the gateway died between the two in the other order, a retry would be a new action.
            response.background = BackgroundTask(self._note, line, seen, call, outcome, key)
        return response

    async def _too_late(self, line: _Line, seen: Conversation, call: Call) -> Held | None:
        """The portal grants a call in doubt again, but by now the API may have forgotten its key."""
        if (terms := self._mapping.idempotency) and self._tools.get(call.tool, {}).get("retry_safe"):
            since = await line.in_doubt_since(call)
            if since and datetime.now(UTC) - since > timedelta(hours=terms.hours, minutes=-10):
                return Held(OutcomeUnknown("It is too late to send it again.", run=seen.current.id))
        return None

    async def _note(self, line: _Line, seen: Conversation, call: Call, outcome: Answered, key: str) -> None:
        seen = await line.relay.current(seen, outcome)
        if key:
            await seen.send_note(ASYNCIO, KEY, key, call.id)
        await line.relay.note_delivered(seen, call)

    def _line_of(self, caller: Caller) -> _Line:
        if caller.token not in self._lines:
            target = Target(
                kind="http",
                address=[self._settings.api],
                conversation=self._settings.conversation or self._name,
                intent=f"Use the API {self._name}, through the gateway",
                tool_prefix=self._settings.tool_prefix,
                tools=self._tools,
            )
            self._lines[caller.token] = _Line(Relay(target, caller))
        return self._lines[caller.token]
