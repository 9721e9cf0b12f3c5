"""A Pydantic AI agent whose refund waits for a person. Run it with `start`, and later with `resume`."""

import os
import sys
from pathlib import Path

from pydantic import TypeAdapter
from pydantic_ai import Agent, DeferredToolRequests
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

from agentpause_client.adapters.pydantic_ai import AgentPause


def refund(order: str, amount: int) -> str:
    """Refund an order."""
    print(f"Paid ${amount}")
    return f"Refunded ${amount}"


def offline(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    """Stands in for a model, unless MODEL names one."""
    call = ToolCallPart("refund", {"order": "ORD-3300", "amount": 180})
    return ModelResponse([call if len(messages) == 1 else TextPart("The ticket is closed.")])


model = os.environ.get("MODEL") or FunctionModel(offline)
starting, saved = sys.argv[1] == "start", Path("state.json")
State = TypeAdapter(tuple[list[ModelMessage], DeferredToolRequests])

pause = AgentPause(tools={"refund": {"key": "{order}:refund", "once": "agent"}})
agent = Agent(model, tools=[refund], capabilities=[pause], output_type=[str, DeferredToolRequests])

if starting:
    result = agent.run_sync("Refund ORD-3300: $180", conversation_id="ticket-4711")
else:
    messages, held = State.validate_json(saved.read_bytes())
    # This approves nothing: it only makes the adapter ask the portal again.
    result = agent.run_sync(message_history=messages, deferred_tool_results=held.build_results(approve_all=True))

if isinstance(result.output, DeferredToolRequests):
    saved.write_bytes(State.dump_json((result.all_messages(), result.output)))
    print(*(details["agentpause"]["message"] for details in result.output.metadata.values()))
else:
    print(result.output)
