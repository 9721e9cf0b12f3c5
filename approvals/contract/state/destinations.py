"""Where notifications go."""

from typing import Literal

from msgspec import Struct

# What an agent's webhook can be told of.
EVENTS = {
    "approval.requested": "A new request",
    "escalation.raised": "An escalation",
    "approval.decided": "A decision, or a request that expired",
    "run.paused": "A pause of a run",
    "agent.paused": "A pause of the agent, or of every agent",
    "run.ended": "A run's end",
}
USUAL_EVENTS = ("approval.requested", "escalation.raised")


class Destination(Struct, frozen=True, kw_only=True):
    """Where notifications go. A URL is a secret, so the journal holds only its `id` and a `label`."""

    id: str
    kind: Literal["email", "apprise", "webhook"]
    label: str
    revision: str = ""  # changes with a webhook's secret
    arguments: bool = False  # whether notifications include a step's arguments
    events: tuple[str, ...] = ()  # if it has not the usual ones

    def wants(self, event: str) -> bool:
        return event in (self.events or USUAL_EVENTS)

    @classmethod
    def email(cls, address: str, arguments: bool = False) -> "Destination":
        return cls(id=f"email:{address}", kind="email", label=address, arguments=arguments)
