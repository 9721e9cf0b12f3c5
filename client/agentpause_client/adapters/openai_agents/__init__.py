"""The OpenAI Agents SDK: a hold becomes an interruption."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Unpack

from agentpause_client.adapters.core import Governor, Options, needs_extra
from agentpause_client.errors import UsageError

with needs_extra("openai-agents"):
    from agents import Agent, FunctionTool, ItemHelpers, RunContextWrapper, RunState, ToolApprovalItem

from agentpause_client.adapters.openai_agents.tools import CONVERSATION, GovernedTool, governed, parse

__all__ = ["AgentPause"]


class AgentPause:
    """Puts the tool calls of `agent`, and of the agents that it hands off to or calls, to the portal.

    It changes those agents. `ungoverned` names the hosted tools and MCP servers that may go around the portal.
    """

    def __init__(self, agent: Agent[Any], *, ungoverned: Sequence[str] = (), **options: Unpack[Options]) -> None:
        if not isinstance(agent, Agent):
            raise UsageError("AgentPause takes the SDK's agents.Agent first. An agentpause_client.Agent is client=.")
        governor, agents = Governor(options), _reachable(agent)
        allowed = {ungoverned} if isinstance(ungoverned, str) else set(ungoverned)
        tools = [tool for member in agents for tool in member.tools]
        functions = [tool for tool in tools if isinstance(tool, FunctionTool)]
        bypassing = {tool.name for tool in tools if not isinstance(tool, FunctionTool)}
        bypassing |= {server.name for member in agents for server in member.mcp_servers}
        if refused := sorted(bypassing - allowed):
            raise UsageError(
                f"The portal cannot govern {', '.join(refused)}, since only function tools pass through it. Remove "
                f"them, or accept that with ungoverned={refused}. An MCP server can go behind agentpause-gateway."
            )
        governor.check_tools({tool.qualified_name: tool.params_json_schema.get("properties", ()) for tool in functions})
        for member in agents:
            member.tools = [_wrapped(governor, tool) for tool in member.tools]

    @contextmanager
    def conversation(self, name: str) -> Iterator[None]:
        """Around each `Runner.run`. Use the same name whenever the conversation is resumed or continued."""
        token = CONVERSATION.set(name)
        try:
            yield
        finally:
            CONVERSATION.reset(token)

    async def resume(self, state: RunState[Any, Any]) -> RunState[Any, Any]:
        """In place of `state.approve`: lets go on the calls that the portal has answered. Run the state at once."""
        context = state._context or RunContextWrapper(None)
        context.turn_input = ItemHelpers.input_to_new_input_list(state._original_input)
        held = state.get_interruptions()
        # All are asked before any is raised, so that no grant is made after the caller has left.
        answered = await asyncio.gather(*(_is_answered(context, item) for item in held), return_exceptions=True)
        for item, outcome in zip(held, answered, strict=True):
            if isinstance(outcome, BaseException):
                raise outcome
            if outcome:
                state.approve(item)
        return state


async def _is_answered(context: RunContextWrapper[Any], item: ToolApprovalItem) -> bool:
    """False too for what is not the portal's to answer."""
    tools = filter(None, map(governed, item.agent.tools))
    tool = next((tool for tool in tools if tool.outer.qualified_name == item.qualified_name), None)
    if not (tool and item.call_id):
        return False
    args = parse(item.arguments)
    return args is None or not await tool.must_pause(context, args, item.call_id)


def _wrapped(governor: Governor, tool: Any) -> Any:
    """An agent that is used as a tool has no effects but those of its own tools, and must be free to pause."""
    if not isinstance(tool, FunctionTool) or tool._agent_instance:
        return tool
    return GovernedTool(governor, tool).outer


def _reachable(first: Agent[Any]) -> list[Agent[Any]]:
    found = [first]
    for agent in found:
        called = [tool._agent_instance for tool in agent.tools if isinstance(tool, FunctionTool)]
        for other in [*map(_target, agent.handoffs), *filter(None, called)]:
            if not any(other is known for known in found):
                found.append(other)
    return found


def _target(handoff: Any) -> Agent[Any]:
    target = handoff if isinstance(handoff, Agent) else handoff._agent_ref and handoff._agent_ref()
    if not isinstance(target, Agent):
        raise UsageError(f"The handoff {handoff.tool_name} hides its agent, so it cannot be governed. Use handoff().")
    return target
