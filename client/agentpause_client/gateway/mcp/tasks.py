"""A held call as an MCP task. The gateway sends it once it may, and any gateway can take it up from its note."""

import asyncio
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from mcp import MCPError, types

from agentpause_client.adapters.core import Call, Conversation
from agentpause_client.drivers import ASYNCIO
from agentpause_client.errors import Refused, Unavailable
from agentpause_client.gateway.mcp import replies
from agentpause_client.gateway.mcp.calls import ToolErrand
from agentpause_client.gateway.mcp.upstream import Upstream
from agentpause_client.gateway.notes import FATE, TASK
from agentpause_client.gateway.outcomes import Answered, Held, UpstreamDown, refused, status
from agentpause_client.gateway.relay import Relay
from agentpause_client.holds import Hold
from agentpause_client.values import Json

POLL_INTERVAL_MS = 1000
OUTAGE_SECONDS = 2
TURNED_AWAY_SECONDS = 30
FIRST_LOOK_SECONDS = 2


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


@dataclass
class _Task:
    id: str
    call: Call
    created_at: str
    message: str = status(None)
    updated_at: str = field(default_factory=_now)
    sender: asyncio.Task[Answered] | None = None

    def say(self, message: str) -> None:
        if message != self.message:
            self.message, self.updated_at = message, _now()

    def as_json(self, state: str = "working") -> Json:
        return {
            "taskId": self.id,
            "status": state,
            "statusMessage": self.message,
            "createdAt": self.created_at,
            "lastUpdatedAt": self.updated_at,
            "ttlMs": None,
            "pollIntervalMs": POLL_INTERVAL_MS,
        }


class Tasks:
    def __init__(self, relay: Relay, upstream: Upstream) -> None:
        self._relay = relay
        self._upstream = upstream
        self._open: dict[str, _Task] = {}

    async def create(self, conversation: Conversation, call: Call, held: Held) -> Json:
        task = _Task(uuid.uuid4().hex, call, _now(), status(held.why))
        terms = {"call_id": call.id, "tool": call.tool, "args": call.args, "ask": call.ask}
        await conversation.write_note(ASYNCIO, TASK, task.id, {"call": terms, "created_at": task.created_at})
        self._start(task)
        return {"resultType": "task", **task.as_json()}

    async def get(self, task_id: str) -> Json:
        try:
            return await self._get(task_id)
        except Unavailable:
            if task_id not in self._open:
                raise
            return self._open[task_id].as_json()

    async def cancel(self, task_id: str) -> None:
        """Too late once the call has been sent or refused."""
        conversation = await self._relay.read()
        task = await self._taken_up(self._find(conversation, task_id), conversation)
        if task.sender and not task.sender.done() and await _decide_fate(await self._relay.read(), task, "cancelled"):
            self._drop(task)

    async def require(self, task_id: str) -> None:
        self._find(await self._relay.read(), task_id)

    def close(self) -> None:
        for task in list(self._open.values()):
            self._drop(task)

    async def _get(self, task_id: str) -> Json:
        conversation = await self._relay.read()
        task = await self._taken_up(self._find(conversation, task_id), conversation)
        if _fate(conversation, task) == "cancelled":
            self._drop(task)
            task.say("The task was cancelled, and will not send its call.")
            return task.as_json("cancelled")
        if task.sender is None or not task.sender.done() or task.sender.cancelled():
            return task.as_json()
        self._drop(task)
        answered = task.sender.result()
        if _fate(conversation := await self._relay.read(), task) == "cancelled":
            return await self._get(task_id)
        await self._relay.note_delivered(conversation, task.call.id)
        result = replies.of_answer(answered.answer, sent=_fate(conversation, task) == "sent")
        task.say("The call ran." if answered.answer.ran else "The call did not run.")
        return {**task.as_json("completed"), "result": result.model_dump(mode="json", by_alias=True, exclude_none=True)}

    def _find(self, conversation: Conversation, task_id: str) -> _Task:
        if (note := conversation.note(TASK, task_id)) is None:
            raise MCPError(types.INVALID_PARAMS, "No such task. A task is known only to the token that began it.")
        stored = note.value
        return self._open.get(task_id) or _Task(task_id, self._relay.call(**stored["call"]), stored["created_at"])

    async def _taken_up(self, task: _Task, conversation: Conversation) -> _Task:
        """After a restart, or once its result has been fetched, the portal's answer says where a task stands."""
        if task.sender is None and _fate(conversation, task) != "cancelled":
            await asyncio.wait([self._start(task)], timeout=FIRST_LOOK_SECONDS)
        return task

    def _start(self, task: _Task) -> asyncio.Task[Answered]:
        self._open[task.id] = task
        task.sender = asyncio.create_task(self._send_when_granted(task))
        return task.sender

    def _drop(self, task: _Task) -> None:
        self._open.pop(task.id, None)
        if task.sender:
            task.sender.cancel()

    async def _send_when_granted(self, task: _Task) -> Answered:
        async def may_send() -> bool:
            # This follows the claim, or a held task could not be cancelled. So it is one write at most, and no read.
            task.say(status(None))
            return await _decide_fate(seen, task, "sent")

        errand = ToolErrand(self._upstream, task.call.tool.removeprefix(self._relay.target.tool_prefix), None, may_send)
        while True:
            try:
                seen = await self._relay.read()
                outcome = await self._relay.attempt(task.call, errand)
                if isinstance(outcome, Answered):
                    return outcome
                if isinstance(outcome.why, Refused):
                    raise outcome.why
                task.say(status(outcome.why))
                await (seen.await_change(ASYNCIO) if isinstance(outcome.why, Hold) else self._outlast(outcome))
            except Unavailable as outage:
                task.say(status(outage))
                await asyncio.sleep(OUTAGE_SECONDS)
            except Refused as refusal:  # as when the caller's token has been revoked
                return Answered(refused(refusal))

    async def _outlast(self, held: Held) -> None:
        """Claiming again while the upstream is down would fill the journal with grants."""
        is_turned_away = isinstance(held.why, UpstreamDown) and str(held.why)  # it may still list its tools
        await asyncio.sleep(TURNED_AWAY_SECONDS if is_turned_away else OUTAGE_SECONDS)
        while isinstance(held.why, UpstreamDown):
            with suppress(UpstreamDown):
                await self._upstream.tools()
                return
            await asyncio.sleep(OUTAGE_SECONDS)


async def _decide_fate(conversation: Conversation, task: _Task, fate: str) -> bool:
    stored: str = _fate(conversation, task) or await conversation.write_note(ASYNCIO, FATE, task.id, fate)
    return stored == fate


def _fate(conversation: Conversation, task: _Task) -> str | None:
    note = conversation.note(FATE, task.id)
    return note.value if note else None
