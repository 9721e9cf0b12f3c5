"""What every adapter shares. It is for the adapters in this package, and is not public.

An adapter describes a model's tool call as a `Call`, and gives it to a `Governor`:

- `perform` asks, runs the tool and reports, where the framework lets one function wrap the tool.
- `claim` only asks, where the framework has separate callbacks. Keep the `Grant`, and report through it.

Both end in an `Answer` for the model. They raise a `Hold` or `Unavailable` where the framework must pause, and
`Aborted` where it must stop. Each takes a driver: `await governor.claim(ASYNCIO, call)`, or
`run_blocking(governor.claim(BLOCKING, call))`.
"""

from agentpause_client.adapters.core.answers import Answer
from agentpause_client.adapters.core.calls import Call
from agentpause_client.adapters.core.extras import needs_extra
from agentpause_client.adapters.core.governor import Governor, Options
from agentpause_client.adapters.core.grants import Failed, Grant, bad_steer
from agentpause_client.adapters.core.pauses import PAUSES, pause_details
from agentpause_client.adapters.core.schemas import with_defaults

__all__ = [
    "PAUSES",
    "Answer",
    "Call",
    "Failed",
    "Governor",
    "Grant",
    "Options",
    "bad_steer",
    "needs_extra",
    "pause_details",
    "with_defaults",
]
