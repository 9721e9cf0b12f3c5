"""An OpenAI Agents SDK agent whose refund waits for a person. Run it with `start`, and later with `resume`."""

import asyncio
import os
import sys
from pathlib import Path

from agents import Agent, Runner, RunState, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call

from agentpause_client.adapters.openai_agents import AgentPause


@function_tool
def refund(order: str, amount: int) -> str:
    """Refund an order."""
    print(f"Paid ${amount}")
    return f"Refunded ${amount}"


starting, saved = sys.argv[1] == "start", Path("state.json")
script = [[function_call("refund", {"order": "ORD-3300", "amount": 180}, call_id="call-1")]] if starting else []
model = os.environ.get("MODEL") or ScriptedModel([*script, [assistant_message("The ticket is closed.")]])

agent = Agent(name="Support", model=model, tools=[refund])
pause = AgentPause(agent, tools={"refund": {"key": "{order}:refund", "once": "agent"}})


async def main() -> None:
    with pause.conversation("ticket-4711"):
        if starting:
            result = await Runner.run(agent, "Refund ORD-3300: $180")
        else:
            state = await RunState.from_string(agent, saved.read_text())
            result = await Runner.run(agent, await pause.resume(state))
    if result.interruptions:
        saved.write_text(result.to_state().to_string())
    print(result.final_output or "The refund waits for a person.")


asyncio.run(main())
