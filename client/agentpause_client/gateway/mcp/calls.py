"""An MCP call as the relay takes it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from mcp import types
from mcp.shared.dispatcher import ProgressFnT

from agentpause_client import keys
from agentpause_client.adapters.core import Call, Conversation, Failed
from agentpause_client.drivers import ASYNCIO
from agentpause_client.execution.scope import Step
from agentpause_client.gateway.mcp import catalogue
from agentpause_client.gateway.mcp.upstream import Upstream
from agentpause_client.gateway.outcomes import Withdrawn
from agentpause_client.gateway.relay import Relay
from agentpause_client.gateway.validation import Misfit, Uncheckable, require_fit
from agentpause_client.values import Json, same


class Calls:
    def __init__(self, relay: Relay) -> None:
        self._relay = relay
        # By tool: its schema, and the steps that were unanswered when that schema was first seen.
        self._earlier: dict[str, tuple[str, list[Json]]] = {}

    async def identify(self, seen: Conversation, tool: types.Tool, given: Json, args: Json, ask: bool) -> Call:
        """`args` have today's defaults. A call that was made before those changed keeps the arguments that it had."""
        relay, schema = self._relay, keys.derived(tool.name, tool.input_schema)
        name = relay.target.tool_prefix + tool.name
        if self._earlier.get(name, ("", []))[0] != schema:
            steps = [step for step in await (await relay.read()).steps(ASYNCIO) if step["tool"] == name]
            self._earlier[name] = schema, [step for step in steps if relay.is_owed(seen, _call_id(step))]
        for step in self._earlier[name][1]:
            if relay.is_owed(seen, _call_id(step)) and _had_other_defaults(step, given, args):
                return relay.call(_call_id(step), name, step["proposed_args"], ask)
        return relay.call(relay.identify(seen, name, args), name, args, ask)


@dataclass
class ToolErrand:
    upstream: Upstream
    name: str
    progress: ProgressFnT | None = None
    may_send: Callable[[], Awaitable[bool]] | None = None
    _tool: types.Tool | None = None

    async def prepare(self) -> bool:
        self._tool = (await self.upstream.tools()).get(self.name)
        return self._tool is not None and catalogue.only_reads(self._tool)

    async def confirm(self, step: Step) -> None:
        if self.may_send and not await self.may_send():
            raise Withdrawn

    async def send(self, args: Json, step: Step) -> Json:
        # Since the call was proposed, a person may have steered it, or the upstream may have changed.
        if self._tool is None:
            raise Failed("The server no longer has this tool.")
        try:
            require_fit(self._tool.input_schema, args)
        except (Misfit, Uncheckable) as fault:
            raise Failed(f"It was not sent as granted. {fault}") from None
        return await self.upstream.call(self.name, args, step, self.progress)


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
