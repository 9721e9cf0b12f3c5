"""The shop as a LangChain agent. What it saves is its checkpointer's whole database."""

import asyncio
import base64
import sqlite3
from contextlib import closing

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.sqlite import SqliteSaver

from agentpause_client.adapters.langchain import AgentPause
from tests.integrations.shop import REQUEST, Turn


class Model(BaseChatModel):
    """Answers the user with `calls`, and notes what it hears back."""

    calls: dict
    again: dict = {}
    tool: str = "refund"
    heard: dict = {}
    _llm_type = "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *arguments, **options):
        self.heard = {message.tool_call_id: message.text for message in messages if isinstance(message, ToolMessage)}
        again = {call_id: args for call_id, args in self.again.items() if call_id not in self.heard}
        wanted = again if isinstance(messages[-1], ToolMessage) else self.calls
        calls = [{"name": self.tool, "id": call_id, "args": args} for call_id, args in wanted.items()]
        reply = AIMessage("It broke", tool_calls=calls) if calls else AIMessage("Done")
        return ChatResult(generations=[ChatGeneration(message=reply)])


class Saver(SqliteSaver):
    """For ainvoke too."""

    async def aget_tuple(self, *arguments):
        return self.get_tuple(*arguments)

    async def aput(self, *arguments):
        return self.put(*arguments)

    async def aput_writes(self, *arguments, **options):
        return self.put_writes(*arguments, **options)


def converse(job, is_async=False):
    @tool
    def refund(order: str, amount: int) -> str:
        """Refund an order."""
        return job.refund(order, amount)

    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as database:
        if job.saved:
            database.deserialize(base64.b64decode(job.saved))
        model, middleware = Model(calls=job.calls, again=job.again), [AgentPause(**job.options())]
        agent = create_agent(model, [refund], middleware=middleware, checkpointer=Saver(database))
        said = {"messages": [("user", REQUEST)]} if job.calls else None
        invoke = agent.ainvoke if is_async else agent.invoke
        result = invoke(said, {"configurable": {"thread_id": job.conversation}}, durability="sync")
        result = asyncio.run(result) if is_async else result
        return Turn(base64.b64encode(database.serialize()).decode(), "__interrupt__" in result, model.heard)
