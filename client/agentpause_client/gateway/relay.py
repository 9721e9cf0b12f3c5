"""Holding, matching and reporting one token's calls to one upstream, of either kind.

They are a conversation, which no caller can swap for another.
"""

import asyncio
import hashlib
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Protocol
from weakref import WeakValueDictionary

from agentpause_client import keys
from agentpause_client.adapters.core import PAUSES, Answer, Call, Conversation, Governor, Grant, answers
from agentpause_client.drivers import ASYNCIO
from agentpause_client.errors import Refused, Unavailable
from agentpause_client.execution.scope import Step
from agentpause_client.gateway.admission import Caller
from agentpause_client.gateway.notes import DELIVERED
from agentpause_client.gateway.outcomes import Answered, Held, UpstreamDown, Withdrawn
from agentpause_client.holds import Aborted, Hold, OutcomeUnknown
from agentpause_client.steps.terms import ToolOptions
from agentpause_client.values import Json, canonical


class Errand(Protocol):
    """One call's way to its upstream. Any method may raise UpstreamDown."""

    async def prepare(self) -> bool:
        """Whatever can be slow, since neither a pause nor an abort takes a grant back. Says if the tool only reads."""

    async def confirm(self, step: Step) -> None:
        """Between the grant and the effect. Raises Withdrawn, OutcomeUnknown, or what the portal does."""

    async def send(self, args: Json, step: Step) -> Json:
        """The result. Failed says that there was no effect, and any other exception that nobody knows."""


@dataclass(frozen=True, kw_only=True)
class Target:
    """An upstream as the portal sees it."""

    kind: str
    address: list[str] = field(repr=False)  # its command or URL, which may hold secrets
    conversation: str
    intent: str
    tool_prefix: str = ""
    tools: Mapping[str, ToolOptions] = field(default_factory=dict)
    answers_first: bool = False  # and reports the result meanwhile. Not for a process that ends with its caller


_CANCELLED = Answered(answers.not_run("Its task was cancelled."))


class Relay:
    def __init__(self, target: Target, caller: Caller) -> None:
        # It must outlast the retention of its old runs, and its callers replay nothing.
        self._governor = Governor({"client": caller.client, "tools": target.tools}, endless=True)
        # An approval for one person's token, or for one server, must not serve another.
        digest = hashlib.sha256(canonical([caller.token, target.address])).hexdigest()[:16]
        self.name = f"{target.kind}:{target.conversation}:{digest}"
        self.target = target
        self._effects: dict[str, asyncio.Task[Answered | Held]] = {}
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._delivered: set[str] = set()  # whose notes may not have been stored yet
        self._counts: dict[str, int] = {}  # for a call that is made often: all below this have been delivered

    async def read(self, *, quick: bool = False) -> Conversation:
        """A `quick` one has every note. Its run may have moved on, which the portal then says at the next step."""
        if quick:
            with suppress(Refused):  # the run may have been erased
                return await self._governor.read(ASYNCIO, self.name, self.target.intent, quick=True)
        return await self._governor.read(ASYNCIO, self.name, self.target.intent)

    def call(self, call_id: str, tool: str, args: Json, ask: bool) -> Call:
        """`tool` is its name at the portal."""
        return Call(conversation=self.name, id=call_id, tool=tool, args=args, ask=ask, intent=self.target.intent)

    def identify(self, seen: Conversation, tool: str, args: Json) -> str:
        """A call's id. A retry has no identity of its own, so it is the earliest like it that is unanswered."""
        likeness = keys.derived(tool, args)
        count = self._counts.get(likeness, 1)
        while not self.is_owed(seen, f"{likeness}:{count}"):
            count = self._counts[likeness] = count + 1
        return f"{likeness}:{count}"

    def is_owed(self, seen: Conversation, call_id: str) -> bool:
        return call_id not in self._delivered and not seen.note(DELIVERED, call_id)

    async def hold(
        self, call: Call, errand: Errand, seconds: float, seen: Conversation | None = None
    ) -> Answered | Held:
        """`attempt` until there is an answer, or waiting is of no use, or time is up."""
        deadline = time.monotonic() + seconds
        outcome = await self.attempt(call, errand, seen)
        while isinstance(outcome, Held) and isinstance(outcome.why, Hold) and time.monotonic() < deadline:
            if isinstance(outcome.why, OutcomeUnknown):
                break
            try:
                seen = await self.read()
                # Once more before waiting, since a decision may have come between the verdict and that read.
                if isinstance(outcome := await self.attempt(call, errand, seen), Held):
                    if not isinstance(outcome.why, Hold) or isinstance(outcome.why, OutcomeUnknown):
                        break
                    await seen.await_change(ASYNCIO, max(0, deadline - time.monotonic()))
            except (Unavailable, Refused, Aborted):  # these would say "not run" of a call that may have
                break
        return outcome

    async def attempt(self, call: Call, errand: Errand, seen: Conversation | None = None) -> Answered | Held:
        """Ask the portal once, and send the call upstream if it says so. Cancelling this leaves a sent call to end."""
        if shared := await self._join(call):
            return shared
        read_only, down = False, None
        try:
            read_only = await errand.prepare()
        except UpstreamDown as trouble:  # the portal may still have an answer, or a person to ask
            down = trouble
        # Twins take turns to ask, so that the second finds the first under way.
        turn = self._turns.setdefault(call.id, asyncio.Lock())
        seen, own, early = None if turn.locked() else seen, None, asyncio.Future[Answered | Held]()
        async with turn:
            if call.id not in self._effects:
                claimed = await self._claim(replace(call, read_only=read_only), seen)
                if not isinstance(claimed, Grant):
                    return claimed
                own = self._effects[call.id] = asyncio.create_task(self._send(claimed, errand, down, early))
                own.add_done_callback(lambda _: self._effects.pop(call.id, None))
        if own is None:
            return await self.attempt(call, errand)
        await asyncio.wait([own, early], return_when=asyncio.FIRST_COMPLETED)
        return (early if early.done() else own).result()

    def mark_delivered(self, call_id: str) -> None:
        """From now on the same call is a new action, in this process. `note_delivered` tells the others."""
        self._delivered.add(call_id)

    async def note_delivered(self, seen: Conversation, call_id: str) -> None:
        self.mark_delivered(call_id)
        if not seen.note(DELIVERED, call_id):
            await seen.send_note(ASYNCIO, DELIVERED, call_id)

    async def current(self, seen: Conversation, outcome: Answered) -> Conversation:
        """To leave a note in. The run that was `seen` may have had a successor."""
        if outcome.sent_in != seen.current.id:
            with suppress(Unavailable, Refused):
                return await self.read()
        return seen

    async def close(self) -> None:
        if self._effects:
            await asyncio.wait(self._effects.values())
        await self._governor.flush(ASYNCIO)

    async def _claim(self, call: Call, seen: Conversation | None) -> Grant | Answered | Held:
        try:
            claimed = await self._governor.claim(ASYNCIO, call, seen=seen or await self.read(quick=True))
        except Aborted:
            return Answered(answers.not_run("This conversation was aborted, and takes no more calls. Stop and say so."))
        except (*PAUSES, Refused) as stop:
            return Held(stop)
        return Answered(claimed) if isinstance(claimed, Answer) else claimed

    async def _join(self, call: Call) -> Answered | Held | None:
        """The outcome of an identical call that is under way."""
        if (effect := self._effects.get(call.id)) and (shared := await asyncio.shield(effect)) is not _CANCELLED:
            return replace(shared, sent_in=None) if isinstance(shared, Answered) else shared
        return None

    async def _send(
        self, grant: Grant, errand: Errand, down: UpstreamDown | None, early: asyncio.Future[Answered | Held]
    ) -> Answered | Held:
        try:
            if down:
                raise down
            await errand.confirm(grant.step)
        except (UpstreamDown, Withdrawn, OutcomeUnknown, Unavailable, Refused, Aborted) as stop:
            await grant.not_run(ASYNCIO)
            return _CANCELLED if isinstance(stop, Withdrawn) else Held(stop)
        answered = None

        async def tool(args: Json) -> Json:
            nonlocal answered
            result = await errand.send(args, grant.step)
            answered = Answered(Answer(ran=True, result=result, note=grant.note), grant.step.run)
            if self.target.answers_first:
                early.set_result(answered)
            return result

        # A result that the portal could not take, for its size or in an outage, is still the caller's.
        try:
            answer = await grant.run(ASYNCIO, tool, passes=(UpstreamDown,))
        except (UpstreamDown, OutcomeUnknown) as stop:
            return answered or Held(stop)
        except Refused as refusal:  # of the report, so the caller must not hear that nothing ran
            return Held(OutcomeUnknown(str(refusal), run=grant.step.run, key=grant.step.key))
        return answered or Answered(answer, grant.step.run)
