"""`can_use_tool` is asked after the grant, and may deny the call or change it. No hook says that it has."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any

from claude_agent_sdk import CanUseTool, PermissionResult, PermissionResultAllow, PermissionResultDeny
from claude_agent_sdk.types import ToolPermissionContext

from agentpause_client.adapters.claude.flights import TICKET, Flight, bare
from agentpause_client.adapters.core import PAUSES, Answer, Call, Grant, answers
from agentpause_client.drivers import ASYNCIO
from agentpause_client.holds import Aborted
from agentpause_client.values import Json


@dataclass(frozen=True)
class Watched:
    """The user's `callback`. `flights_with` gives those of the session that has a call's id."""

    callback: CanUseTool
    flights_with: Callable[[str], dict[str, Flight]]
    claim: Callable[[Call], Awaitable[Grant | Answer]]

    async def __call__(self, tool: str, given: dict[str, Any], context: ToolPermissionContext) -> PermissionResult:
        call_id, shown = context.tool_use_id or "", {name: value for name, value in given.items() if name != TICKET}
        flights = self.flights_with(call_id)
        if (flight := flights.get(call_id)) is None:
            return await self.callback(tool, shown, context)
        result = None
        try:
            result = await self.callback(tool, shown, context)
        finally:
            if not isinstance(result, PermissionResultAllow):
                await flights.pop(call_id, flight).give_back()
        if not isinstance(result, PermissionResultAllow):
            return result
        wanted = shown if result.updated_input is None else result.updated_input
        granted = await self._as_changed(flight, wanted) if not flight.covers(wanted) else await _confirmed(flight)
        if isinstance(granted, Answer):
            flights.pop(call_id, None)
            return PermissionResultDeny(message=granted.text)
        flights[call_id] = granted
        return replace(result, updated_input=granted.input)

    async def _as_changed(self, flight: Flight, args: Json) -> Flight | Answer:
        """It is another call, which policy and people have not seen."""
        await flight.give_back()
        call = replace(flight.call, id=f"{flight.call.id}~changed", args=bare(flight.tool, args))
        try:
            claimed = await self.claim(call)
        except Aborted as stop:
            return answers.not_run(str(stop))
        except PAUSES as stop:
            return answers.held(stop)
        if isinstance(claimed, Answer):
            return claimed
        return Flight(claimed, call, flight.subagent, is_wrapped=flight.is_wrapped)


async def _confirmed(flight: Flight) -> Flight | Answer:
    """The callback may have waited long for a person, and the run have been paused meanwhile."""
    if await flight.grant.confirm(ASYNCIO):
        return flight
    flight.forget()
    return answers.not_run("The portal no longer allows it. Make the call again to learn why.")
