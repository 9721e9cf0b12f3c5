"""What makes a framework pause, and what its caller is told of why."""

from agentpause_client.errors import Unavailable
from agentpause_client.holds import Busy, Dormant, OutcomeUnknown, Paused, PendingApproval
from agentpause_client.values import Json

# An outage pauses too: an exception would lose the framework's record of the calls that did run.
PAUSES = (PendingApproval, Paused, Dormant, Busy, OutcomeUnknown, Unavailable)


def pause_details(stop: BaseException) -> Json:
    """Names only, so that it is safe in saved state."""
    named = {name: getattr(stop, name, None) for name in ("run", "key", "approval")}
    return {"hold": type(stop).__name__, "message": str(stop), **named}
