"""A LangChain agent whose refund waits for a person. Run it with `start`, and later with `resume`."""

import os
import sys
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from langgraph.checkpoint.sqlite import SqliteSaver

from agentpause_client.adapters.langchain import AgentPause


@tool
def refund(order: str, amount: int) -> str:
    """Refund an order."""
    print(f"Paid ${amount}")
    return f"Refunded ${amount}"


class Offline(GenericFakeChatModel):
    """Stands in for a model, unless MODEL names one."""

    def bind_tools(self, *tools: Any, **options: Any) -> "Offline":
        return self


starting = sys.argv[1] == "start"
call = {"name": "refund", "id": "call-1", "args": {"order": "ORD-3300", "amount": 180}}
script = [AIMessage("", tool_calls=[call])] if starting else []
model = os.environ.get("MODEL") or Offline(messages=iter([*script, AIMessage("The ticket is closed.")]))

with SqliteSaver.from_conn_string("threads.sqlite3") as checkpointer:
    pause = AgentPause(tools={"refund": {"key": "{order}:refund", "once": "agent"}})
    agent = create_agent(model, [refund], middleware=[pause], checkpointer=checkpointer)

    thread: RunnableConfig = {"configurable": {"thread_id": "ticket-4711"}}
    if starting:
        result = agent.invoke({"messages": [HumanMessage("Refund ORD-3300: $180")]}, thread, durability="sync")
    else:
        result = agent.invoke(None, thread, durability="sync")

for held in result.get("__interrupt__", ()):
    print(held.value["agentpause"]["message"])
print(result["messages"][-1].text)
