"""Passing one token's calls to one upstream. They are a conversation, which no caller can swap for another."""

import asyncio
import hashlib
import itertools
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from mcp import types
from mcp.shared.dispatcher import ProgressFnT

from agentpause_client import keys
from agentpause_client.adapters.core import PAUSES, Answer, Call, Conversation, Failed, Governor, Grant, answers
from agentpause_client.agent import Agent
from agentpause_client.drivers import ASYNCIO
from agentpause_client.errors import Refused, Unavailable
from agentpause_client.gateway import catalogue
from agentpause_client.gateway.admission import Admission
from agentpause_client.gateway.notes import DELIVERED
from agentpause_client.gateway.upstream import Upstream, UpstreamDown
from agentpause_client.gateway.validation import Misfit, Uncheckable, require_fit
from agentpause_client.holds import Aborted, OutcomeUnknown
from agentpause_client.values import Json, canonical, same

# Some clients give a call five seconds, and should still hear that the portal is down.
PATIENCE_SECONDS = 1


@dataclass(frozen=True)
class Gateway:
    portal_url: str
    token: str = field(repr=False)  # the only one that acts at the portal
    upstream: Upstream
    address: list[str]  # the upstream's command or URL, which may hold secrets
    conversation: str


@dataclass(frozen=True)
class Answered:
    """`sent` is false if the answer comes from the journal, or from an identical call that was under way."""

    answer: Answer
    sent: bool = False


@dataclass(frozen=True)
class Held:
    why: BaseException


_CANCELLED = Answered(answers.not_run("Its task was cancelled."))
_REVOKED = Answered(answers.not_run("The token that it came with is no longer valid. Stop and say so."))
MaySend = Callable[[], Awaitable[bool]]


class Relay:
    def __init__(self, gateway: Gateway, token: str, admission: Admission | None) -> None:
        """`token` is the caller's. Over stdio that is the gateway's own, which needs no `admission`."""
        client = Agent(gateway.portal_url, gateway.token, patience=PATIENCE_SECONDS)
        # It must outlast the retention of its old runs, and its callers replay nothing.
        self._governor = Governor({"client": client}, endless=True)
        # An approval for one person's token, or for one server, must not serve another.
        digest = hashlib.sha256(canonical([token, gateway.address])).hexdigest()[:16]
        self.name = f"mcp:{gateway.conversation}:{digest}"
        self._token, self._admission = token, admission
        self._upstream = gateway.upstream
        self._effects: dict[str, asyncio.Task[Answered | Held]] = {}
        self._delivered: set[str] = set()
        # By tool: its schema, and the steps that were unanswered when that schema was first seen.
        self._earlier: dict[str, tuple[str, list[Json]]] = {}

    async def read(self) -> Conversation:
        return await self._governor.read(ASYNCIO, self.name, self._intent)

    def call(self, call_id: str, tool: str, args: Json, ask: bool) -> Call:
        return Call(conversation=self.name, id=call_id, tool=tool, args=args, ask=ask, intent=self._intent)

    async def identify(self, conversation: Conversation, tool: types.Tool, given: Json, args: Json) -> tuple[str, Json]:
        """A call's id and arguments. MCP gives a retry no identity, so it is the earliest like it that is unanswered.

        `args` have today's defaults. One that was made before those changed keeps the arguments that it had.
        """

        def is_owed(call_id: str) -> bool:
            return call_id not in self._delivered and not conversation.note(DELIVERED, call_id)

        schema = keys.derived(tool.name, tool.input_schema)
        if self._earlier.get(tool.name, ("", []))[0] != schema:
            steps = [step for step in await conversation.steps(ASYNCIO) if step["tool"] == tool.name]
            self._earlier[tool.name] = schema, [step for step in steps if is_owed(_call_id(step))]
        for step in self._earlier[tool.name][1]:
            if is_owed(_call_id(step)) and _had_other_defaults(step, given, args):
                return _call_id(step), step["proposed_args"]
        likeness = keys.derived(tool.name, args)
        return next(filter(is_owed, (f"{likeness}:{count}" for count in itertools.count(1)))), args

    async def attempt(
        self, call: Call, may_send: MaySend | None = None, progress: ProgressFnT | None = None
    ) -> Answered | Held:
        """Ask the portal once, and send the call upstream if it says so. Cancelling this leaves a sent call to end.

        Whatever can be slow comes before the claim, since neither a pause nor an abort takes a grant back.
        """
        if shared := await self._join(call):
            return shared
        tools = None
        with suppress(UpstreamDown):  # the portal may still have an answer, or a person to ask
            tools = await self._upstream.tools()
        if shared := await self._join(call):
            return shared
        try:
            if await self._is_revoked():
                return _REVOKED
            read_only = tools is not None and call.tool in tools and catalogue.only_reads(tools[call.tool])
            claimed = await self._governor.claim(ASYNCIO, replace(call, read_only=read_only))
        except Aborted:
            return Answered(answers.not_run("This conversation was aborted, and takes no more calls. Stop and say so."))
        except PAUSES as stop:
            return Held(stop)
        if isinstance(claimed, Answer):
            return Answered(claimed)
        effect = self._effects[call.id] = asyncio.create_task(self._send(call, claimed, tools, may_send, progress))
        effect.add_done_callback(lambda _: self._effects.pop(call.id, None))
        return await asyncio.shield(effect)

    async def note_delivered(self, conversation: Conversation, call: Call) -> None:
        if conversation.note(DELIVERED, call.id):
            return
        self._delivered.add(call.id)
        await conversation.send_note(ASYNCIO, DELIVERED, call.id)

    async def close(self) -> None:
        if self._effects:
            await asyncio.wait(self._effects.values())
        await self._governor.flush(ASYNCIO)

    @property
    def _intent(self) -> str:
        return f"Use the tools of {self._upstream.name[:100]}, through the MCP gateway"

    async def _is_revoked(self) -> bool:
        return self._admission is not None and not await self._admission.terms(self._token)

    async def _join(self, call: Call) -> Answered | Held | None:
        """The outcome of an identical call that is under way."""
        if (effect := self._effects.get(call.id)) and (shared := await asyncio.shield(effect)) is not _CANCELLED:
            return replace(shared, sent=False) if isinstance(shared, Answered) else shared
        return None

    async def _send(
        self,
        call: Call,
        grant: Grant,
        tools: dict[str, types.Tool] | None,
        may_send: MaySend | None,
        progress: ProgressFnT | None,
    ) -> Answered | Held:
        if tools is None:
            await grant.not_run(ASYNCIO)
            return Held(UpstreamDown())
        try:
            # Again, since the token may have been revoked, and the call then approved, while the claim was on its way.
            revoked = await self._is_revoked()
            wanted = not revoked and (may_send is None or await may_send())
        except (Unavailable, Refused, Aborted) as stop:
            await grant.not_run(ASYNCIO)
            return Held(stop)
        if not wanted:
            await grant.not_run(ASYNCIO)
            return _REVOKED if revoked else _CANCELLED
        result = None

        async def tool(args: Json) -> Json:
            nonlocal result
            _require_sendable(tools.get(call.tool), args)
            result = await self._upstream.call(call.tool, args, grant.step.idempotency_key, progress)
            return result

        try:
            answer = await grant.run(ASYNCIO, tool, passes=(UpstreamDown,))
        except (UpstreamDown, OutcomeUnknown) as stop:
            if result is None:
                return Held(stop)
        except Refused as refusal:  # of the report, so the caller must not hear that nothing ran
            return Held(OutcomeUnknown(str(refusal), run=grant.step.run, key=grant.step.key))
        # A result that the portal could not take, for its size or in an outage, is still the caller's.
        return Answered(answer if result is None else Answer(ran=True, result=result, note=grant.note), sent=True)


def _call_id(step: Json) -> str:
    key: str = step["key"]
    return key.partition("@edit-")[0]


def _had_other_defaults(step: Json, given: Json, args: Json) -> bool:
    """A value that differs from today's default may have been the caller's own, so only a repeat is ruled out."""
    first = step["proposed_args"]
    if same(first, args) or not all(name in first and same(first[name], given[name]) for name in given):
        return False
    only_added = all(name in args and same(first[name], args[name]) for name in first)
    return only_added or step["state"] in ("done", "in_flight", "unknown")


def _require_sendable(tool: types.Tool | None, args: Json) -> None:
    """Since the call was proposed, a person may have steered it, or the upstream may have changed."""
    if tool is None:
        raise Failed("The server no longer has this tool.")
    try:
        require_fit(tool, args)
    except (Misfit, Uncheckable) as fault:
        raise Failed(f"It was not sent as granted. {fault}") from None
