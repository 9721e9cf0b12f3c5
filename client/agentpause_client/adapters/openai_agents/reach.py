"""All that an agent can set going: other agents, and the things in them that no function tool stands for."""

import inspect
from collections.abc import Iterator
from typing import Any

from agents import Agent, FunctionTool, Handoff
from agents.sandbox import SandboxAgent
from agents.sandbox.capabilities import Capability

from agentpause_client.errors import UsageError


def reachable(first: Agent[Any]) -> list[Agent[Any]]:
    found = [first]
    for agent in found:
        called = [tool._agent_instance for tool in agent.tools if isinstance(tool, FunctionTool)]
        for other in [*map(_target, agent.handoffs), *filter(None, called)]:
            if not any(other is known for known in found):
                found.append(other)
    return found


def is_a_capabilitys(tool: object, agent: Agent[Any]) -> bool:
    """The SDK adds those tools to a copy of a SandboxAgent, when it has a sandbox."""
    return any(tool is added for added in getattr(agent, "_sandbox_capability_tools", None) or ())


def bypasses(agent: Agent[Any]) -> Iterator[tuple[str, str]]:
    """The name of each thing that would act without the portal, and what it is."""
    for tool in agent.tools:
        if not isinstance(tool, FunctionTool) and not is_a_capabilitys(tool, agent):
            yield tool.name, "is not a function tool"
    for server in agent.mcp_servers:
        yield server.name, "is an MCP server, which can go behind agentpause-gateway"
    for handoff in agent.handoffs:
        if isinstance(handoff, Handoff) and _runs_code(handoff):
            yield handoff.tool_name, "has an on_handoff, whose effects belong in a function tool"
    for capability in agent.capabilities if isinstance(agent, SandboxAgent) else ():
        if type(capability).tools is not Capability.tools:
            yield capability.type, "is a sandbox's capability, which brings tools of its own"


def _runs_code(handoff: Handoff[Any, Any]) -> bool:
    """`handoff()` keeps `on_handoff` only in a closure. One that was built otherwise may run anything."""
    [invoke, *_] = getattr(handoff.on_invoke_handoff, "args", None) or [None]
    return not inspect.isfunction(invoke) or inspect.getclosurevars(invoke).nonlocals.get("on_handoff", ...) is not None


def _target(handoff: Any) -> Agent[Any]:
    target = handoff if isinstance(handoff, Agent) else handoff._agent_ref and handoff._agent_ref()
    if not isinstance(target, Agent):
        raise UsageError(f"The handoff {handoff.tool_name} hides its agent, so it cannot be governed. Use handoff().")
    return target
