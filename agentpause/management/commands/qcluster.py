"""django-q2's own command would run one queue and enqueue nothing, so here it means `worker`."""

from agentpause.management.commands.worker import Command

__all__ = ["Command"]
