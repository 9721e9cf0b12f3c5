"""A working agent, with no checkpointer and no conversation, does the same with an adapter as without."""

import asyncio
from datetime import date

import agents
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain_core.tools import tool

from agentpause_client import Agent
from agentpause_client.adapters import langchain, openai_agents
from agentpause_client.adapters import pydantic_ai as pydantic_adapter
from tests.integrations.shops import with_langchain, with_openai_agents, with_pydantic_ai
from tests.support.api import Run

pytestmark = pytest.mark.one_database


def refund(order: str, amount: int) -> object:
    """Refund an order."""
    if order == "broken":
        raise TimeoutError("The bank did not answer")
    return {"on": date(2027, 1, 4), "amount": amount, "parts": (1, 2), 7: {3}}


def in_langchain(calls, client):
    model = with_langchain.Model(calls=calls)
    middleware = [langchain.AgentPause(client=client)] if client else []
    create_agent(model, [tool(refund)], middleware=middleware).invoke({"messages": [("user", "Go")]})
    return model.heard


def in_pydantic_ai(calls, client):
    heard, capabilities = {}, [pydantic_adapter.AgentPause(client=client)] if client else []
    pydantic_ai.Agent(with_pydantic_ai.scripted(calls, heard), tools=[refund], capabilities=capabilities).run_sync("Go")
    return heard


def in_openai_agents(calls, client):
    heard, tools = {}, [agents.function_tool(refund), agents.WebSearchTool()]
    agent = agents.Agent(name="Support", model=with_openai_agents.scripted(calls, heard), tools=tools)
    if client:
        openai_agents.AgentPause(agent, client=client)
    asyncio.run(agents.Runner.run(agent, "Go"))
    return heard


@pytest.mark.parametrize("converse", [in_langchain, in_pydantic_ai, in_openai_agents])
@pytest.mark.parametrize("order", ["A", "broken"])
def test_no_result_or_exception_differs(live_team, portal, converse, order):
    def outcome(client):
        try:
            return converse({"c1": {"order": order, "amount": "180"}}, client)
        except Exception as error:
            return repr(error)

    live_team.configure(mode="observe")
    client = Agent(portal.url, live_team.agent.token)
    assert outcome(client) == outcome(client) == outcome(None)
    runs = [Run(live_team.agent, run["id"]) for run in live_team.agent.get("/runs")["results"]]
    assert [(step["state"], step["would"]) for run in runs for step in run.steps().values()] == [("done", "ask")] * 2
    assert live_team.owner.get("/escalations")["results"] == []
