"""What makes a framework pause, and what its caller is told of why."""

from agentpause_client.errors import Unavailable
from agentpause_client.holds import Busy, Dormant, OutcomeUnknown, Paused, PendingApproval
from agentpause_client.steps.gate import HOW_TO_RESUME
from agentpause_client.values import Json

# An outage pauses too: an exception would lose the framework's record of the calls that did run.
PAUSES = (PendingApproval, Paused, Dormant, Busy, OutcomeUnknown, Unavailable)


def pause_details(stop: BaseException, how_to_resume: str) -> Json:
    """Names only, so that it is safe in saved state. A conversation is not resumed as a task is."""
    message = f"{str(stop).removesuffix(HOW_TO_RESUME).rstrip()}\n{how_to_resume}".rstrip()
    named = {name: getattr(stop, name, None) for name in ("run", "key", "approval")}
    return {"hold": type(stop).__name__, "message": message, **named}
