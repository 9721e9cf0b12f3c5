"""The shop as a Pydantic AI agent."""

from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, ModelMessagesTypeAdapter
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart, UserPromptPart
from pydantic_ai.models.function import FunctionModel

from agentpause_client.adapters.pydantic_ai import AgentPause
from tests.integrations.shop import REQUEST, Turn


def scripted(calls, heard, tool="refund", again=None):
    """Answers the user with `calls`, and notes what it hears back."""

    def reply(messages, info):
        parts = [part for message in messages for part in message.parts]
        heard.update({p.tool_call_id: p.model_response_str() for p in parts if isinstance(p, ToolReturnPart)})
        unheard = {name: args for name, args in (again or {}).items() if name not in heard}
        if not (
            wanted := calls
            if isinstance(parts[-1], UserPromptPart) and not isinstance(parts[-2:][0], ToolReturnPart)
            else unheard
        ):
            return ModelResponse([TextPart("Done")])
        return ModelResponse([TextPart("It broke"), *(ToolCallPart(tool, args, name) for name, args in wanted.items())])

    return FunctionModel(reply)


def converse(job):
    heard = {}
    agent = Agent(
        scripted(job.calls, heard, again=job.again),
        output_type=[str, DeferredToolRequests],
        capabilities=[AgentPause(**job.options())],
    )

    @agent.tool_plain
    def refund(order: str, amount: int) -> str:
        return job.refund(order, amount)

    history = job.saved and ModelMessagesTypeAdapter.validate_json(job.saved["messages"])
    if job.calls:
        result = agent.run_sync(REQUEST, message_history=history, conversation_id=job.conversation)
    else:
        approved = DeferredToolResults(approvals=dict.fromkeys(job.saved["held"], True))
        result = agent.run_sync(message_history=history, deferred_tool_results=approved)
    held = [] if isinstance(result.output, str) else [call.tool_call_id for call in result.output.approvals]
    return Turn({"messages": result.all_messages_json().decode(), "held": held}, bool(held), heard)
