"""The OpenAI Agents SDK: a hold becomes an interruption."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Unpack

from agentpause_client.adapters.core import Governor, Observer, Options, guard, needs_extra
from agentpause_client.drivers import BLOCKING, run_blocking
from agentpause_client.errors import UsageError

with needs_extra("openai-agents"):
    from agents import Agent, AgentBase, FunctionTool, ItemHelpers, RunContextWrapper, RunState, ToolApprovalItem

from agentpause_client.adapters.openai_agents import reach
from agentpause_client.adapters.openai_agents.tools import (
    CONVERSATION,
    GovernedDelegation,
    GovernedTool,
    governed,
    parse,
)

__all__ = ["AgentPause"]
logger = logging.getLogger("agentpause_client")
_IN_CHARGE: ContextVar["AgentPause | None"] = ContextVar("agentpause_in_charge", default=None)


class AgentPause:
    """Puts the tool calls of `agent`, of the agents that it reaches, and of any run in a conversation, to the portal.

    It changes those agents. `ungoverned` names what may go around the portal, such as a hosted tool.
    """

    def __init__(self, agent: Agent[Any], *, ungoverned: Sequence[str] = (), **options: Unpack[Options]) -> None:
        if not isinstance(agent, Agent):
            raise UsageError("AgentPause takes the SDK's agents.Agent first. An agentpause_client.Agent is client=.")
        self._governor = Governor(options)
        self._observer = Observer(self._governor)
        self._ungoverned = {ungoverned} if isinstance(ungoverned, str) else set(ungoverned)
        agents = reach.reachable(agent)
        self._require_governable(agents)
        functions = [tool for member in agents for tool in member.tools if isinstance(tool, FunctionTool)]
        self._governor.check_tools({f.qualified_name: f.params_json_schema.get("properties", ()) for f in functions})
        for member in agents:
            member.tools = [self._wrapped(tool) for tool in member.tools]

    @contextmanager
    def conversation(self, name: str) -> Iterator[None]:
        """Around each `Runner.run`. Use the same name whenever the conversation is resumed or continued."""
        named, in_charge = CONVERSATION.set(name), _IN_CHARGE.set(self)
        try:
            yield
        finally:
            _IN_CHARGE.reset(in_charge)
            CONVERSATION.reset(named)

    async def resume(self, state: RunState[Any, Any]) -> RunState[Any, Any]:
        """In place of `state.approve`: lets go on the calls that the portal has answered. Run the state at once."""
        context = state._context or RunContextWrapper(None)
        context.turn_input = ItemHelpers.input_to_new_input_list(state._original_input)
        held = state.get_interruptions()
        for item in held:
            self._adopt(item.agent)
        # All are asked before any is raised, so that no grant is made after the caller has left.
        answered = await asyncio.gather(*(_is_answered(context, item) for item in held), return_exceptions=True)
        for item, outcome in zip(held, answered, strict=True):
            if isinstance(outcome, BaseException):
                raise outcome
            if outcome:
                state.approve(item)
        return state

    def _adopt(self, agent: Agent[Any]) -> None:
        """A clone, an agent that a tool runs, or one that has been given more tools since."""
        self._require_governable([agent])
        tools = [t if governed(t) or reach.is_a_capabilitys(t, agent) else self._wrapped(t) for t in agent.tools]
        if any(new is not old for new, old in zip(tools, agent.tools, strict=True)):
            agent.tools = tools

    def _require_governable(self, agents: list[Agent[Any]]) -> None:
        found = dict(sorted(bypass for agent in agents for bypass in reach.bypasses(agent)))
        refused = [name for name in found if name not in self._ungoverned]
        is_observed = bool(refused) and run_blocking(self._observer.is_on(BLOCKING))
        if is_observed:
            logger.warning("The portal does not see %s, and will refuse that once it enforces.", ", ".join(refused))
        elif refused:
            causes = " ".join(f"{name} {found[name]}." for name in refused)
            raise UsageError(
                f"The portal cannot govern {', '.join(refused)}. {causes} "
                f"Remove them, or accept that with ungoverned={refused}."
            )

    def _wrapped(self, tool: Any) -> Any:
        if not isinstance(tool, FunctionTool):
            return tool
        if tool._agent_instance:
            return GovernedDelegation(self._governor, self._observer, tool).outer if tool.needs_approval else tool
        return GovernedTool(self._governor, self._observer, tool).outer


@guard(AgentBase, "get_all_tools")
def _adopting(get_all_tools: Callable[..., Awaitable[Any]], agent: AgentBase[Any], *args: Any, **kwargs: Any) -> Any:
    """The SDK asks this of an agent before each of its turns."""
    if (pause := _IN_CHARGE.get()) and isinstance(agent, Agent):
        pause._adopt(agent)
    return get_all_tools(agent, *args, **kwargs)


async def _is_answered(context: RunContextWrapper[Any], item: ToolApprovalItem) -> bool:
    """False too for what is not the portal's to answer."""
    tools = filter(None, map(governed, item.agent.tools))
    tool = next((tool for tool in tools if tool.outer.qualified_name == item.qualified_name), None)
    if not (tool and item.call_id):
        return False
    args = parse(item.arguments)
    return args is None or not await tool.must_pause(context, args, item.call_id)
