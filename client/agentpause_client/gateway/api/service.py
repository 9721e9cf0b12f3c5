"""One HTTP API's place in the gateway. Every request is a step."""

import asyncio
import re
import uuid
from base64 import b64decode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from starlette.background import BackgroundTasks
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
from agentpause_client.gateway.outcomes import Answered, Held
from agentpause_client.gateway.relay import Relay, Target
from agentpause_client.gateway.validation import Misfit, Uncheckable
from agentpause_client.holds import Hold
from agentpause_client.steps.terms import ToolOptions
from agentpause_client.values import encode

MOST_BODY_BYTES = 2**20
_TOKEN = re.compile(r"ap_[0-9a-f]+_[0-9a-f]+")


class ApiService:
    path, asks_each_time = "", True

    def __init__(self, name: str, settings: ApiSettings) -> None:
        self._name, self._settings, self._mapping = name, settings, settings.mapping
        self._upstream = Upstream(settings)
        self._key_header = self._mapping.idempotency.header if self._mapping.idempotency else "Idempotency-Key"
        self._own_headers = {header.lower() for header in (*settings.headers, self._key_header)}
        self._relays: dict[str, Relay] = {}
        self._keys: dict[tuple[str, str], str] = {}  # as the notes of the kind KEY, which may not be stored yet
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
            await asyncio.gather(*(relay.close() for relay in self._relays.values()))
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
        tool = self._settings.tool_prefix + (asked.tool or f"{self._name}.{'read' if asked.only_reads else 'write'}")
        errand, noting = RequestErrand(self._upstream, asked), BackgroundTasks()
        relay, outcome = self._relay_of(caller), None
        try:
            while outcome is None:
                outcome = await (
                    self._read(relay, tool, errand)
                    if asked.only_reads
                    else self._write(relay, tool, errand, request, noting)
                )
        except (Unavailable, Refused) as stop:
            outcome = Held(stop)
        urls = self._settings.api, f"{request.url.scheme}://{request.url.netloc}{scope['root_path']}"
        if isinstance(outcome, Held):
            return replies.of_hold(outcome, errand.reply, *urls)
        response = replies.of_answer(outcome, errand.reply, *urls)
        response.background = noting
        return response

    async def _read(self, relay: Relay, tool: str, errand: RequestErrand) -> Answered | Held | None:
        """Only a read that was held is known again, so most leave no note. None if it must be made afresh."""
        seen, args = await relay.read(quick=True), errand.asked.args
        place = relay.identify(seen, tool, args)
        held = seen.note(KEY, place)
        call = relay.call(held.value if held else keys.derived(tool, uuid.uuid4().hex), tool, args, ask=False)
        outcome = await relay.hold(call, errand, self._settings.wait, seen)
        if isinstance(outcome, Held):
            if isinstance(outcome.why, Hold) and not held:
                await (await relay.read(quick=True)).send_note(ASYNCIO, KEY, place, call.id)
            return outcome
        if held:
            await relay.note_delivered(await relay.current(seen, outcome), place)
        return None if outcome.answer.ran and not outcome.sent_in else outcome

    async def _write(
        self, relay: Relay, tool: str, errand: RequestErrand, request: Request, noting: BackgroundTasks
    ) -> Answered | Held:
        """`noting` follows the answer. If it came first and the gateway died between, a retry would be a new action."""
        asked, seen = errand.asked, await relay.read(quick=True)
        # Without the gateway, the caller's own key would have made a retry safe. So it must still.
        key = keys.derived(tool, [own, asked.args]) if (own := request.headers.get(self._key_header)) else ""
        known = self._keys.get((relay.name, key)) or (note.value if (note := seen.note(KEY, key)) else None)
        call = relay.call(known or relay.identify(seen, tool, asked.args), tool, asked.args, ask=asked.tool is None)
        outcome = await relay.hold(call, errand, self._settings.wait, seen)
        if isinstance(outcome, Answered) and not await request.is_disconnected():
            relay.mark_delivered(call.id)
            if key := key if outcome.answer.ran and not known else "":
                self._keys[relay.name, key] = call.id
            noting.add_task(self._note, relay, seen, call, outcome, key)
        return outcome

    async def _note(self, relay: Relay, seen: Conversation, call: Call, outcome: Answered, key: str) -> None:
        seen = await relay.current(seen, outcome)
        if key:
            await seen.send_note(ASYNCIO, KEY, key, call.id)
        await relay.note_delivered(seen, call.id)

    def _relay_of(self, caller: Caller) -> Relay:
        if caller.token not in self._relays:
            target = Target(
                kind="http",
                address=[self._settings.api],
                conversation=self._settings.conversation or self._name,
                intent=f"Use the API {self._name}, through the gateway",
                tool_prefix=self._settings.tool_prefix,
                tools=self._tools,
                answers_first=True,
            )
            self._relays[caller.token] = Relay(target, caller)
        return self._relays[caller.token]
