"""The shop as an agent of the OpenAI Agents SDK."""

import asyncio

from agents import Agent, Runner, RunState, function_tool
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from agentpause_client.adapters.openai_agents import AgentPause
from tests.integrations.shop import REQUEST, Turn


def scripted(calls, heard, tool="refund", again=None):
    """Answers the user with `calls`, and notes what it hears back."""

    def reply(request):
        items = request.input
        heard.update({item["call_id"]: item["output"] for item in items if item.get("type") == "function_call_output"})
        unheard = {call_id: args for call_id, args in (again or {}).items() if call_id not in heard}
        wanted = calls if items[-1].get("role") == "user" else unheard
        return [function_call(tool, args, call_id=name) for name, args in wanted.items()] or [assistant_message("Done")]

    return ScriptedModel([ModelStep.respond(reply)] * 10)


def converse(job):
    return asyncio.run(_converse(job))


async def _converse(job):
    @function_tool
    def refund(order: str, amount: int) -> str:
        return job.refund(order, amount)

    heard = {}
    agent = Agent(name="Support", model=scripted(job.calls, heard, again=job.again), tools=[refund])
    pause = AgentPause(agent, **job.options())
    with pause.conversation(job.conversation):
        if job.calls:
            result = await Runner.run(agent, [*(job.saved or ()), {"role": "user", "content": REQUEST}])
        else:
            result = await Runner.run(agent, await pause.resume(await RunState.from_string(agent, job.saved)))
    saved = result.to_state().to_string() if result.interruptions else result.to_input_list()
    return Turn(saved, bool(result.interruptions), heard)
