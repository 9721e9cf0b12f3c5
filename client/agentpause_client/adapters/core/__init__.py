"""What every adapter shares. It is for the adapters in this package, and is not public.

An adapter describes a model's tool call as a `Call`, and gives it to a `Governor`:

- `perform` asks, runs the tool and reports, where the framework lets one function wrap the tool.
- `claim` only asks, where the framework has separate callbacks. Keep the `Grant`, and report through it.

Both end in an `Answer` for the model. They raise a `Hold` or `Unavailable` where the framework must pause, and
`Aborted` where it must stop. Each takes a driver: `await governor.claim(ASYNCIO, call)`, or
`run_blocking(governor.claim(BLOCKING, call))`.

While the agent is only observed, an adapter first offers the call to its `Observer`.

An adapter that must remember something of a call between processes keeps a note in its `Conversation`. Adapters and
the gateway import only what is named here, which import-linter holds them to.
"""

from agentpause_client.adapters.core import answers
from agentpause_client.adapters.core.answers import Answer
from agentpause_client.adapters.core.asking import Go, ask_once
from agentpause_client.adapters.core.calls import PAUSES, Call, excerpt, pause_details, prompt_mark
from agentpause_client.adapters.core.conversations import Conversation
from agentpause_client.adapters.core.governor import Governor, Options
from agentpause_client.adapters.core.grants import Failed, Grant, bad_steer
from agentpause_client.adapters.core.guards import guard, needs_extra
from agentpause_client.adapters.core.observing import Observer
from agentpause_client.adapters.core.schemas import defaults_for
from agentpause_client.adapters.core.siblings import Siblings

__all__ = [
    "PAUSES",
    "Answer",
    "Call",
    "Conversation",
    "Failed",
    "Go",
    "Governor",
    "Grant",
    "Observer",
    "Options",
    "Siblings",
    "answers",
    "ask_once",
    "bad_steer",
    "defaults_for",
    "excerpt",
    "guard",
    "needs_extra",
    "pause_details",
    "prompt_mark",
]
