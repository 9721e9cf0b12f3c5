"""The Claude Agent SDK: a hold becomes a deferred tool call."""

from collections.abc import AsyncIterator
from typing import Any

from agentpause_client.adapters.core import needs_extra

with needs_extra("claude"):
    from agentpause_client.adapters.claude.hooks import AgentPause

__all__ = ["AgentPause", "no_prompt"]


async def no_prompt() -> AsyncIterator[dict[str, Any]]:
    """The prompt for a resume. Any text, even "", makes Claude abandon a deferred call that is still held."""
    return
    yield
