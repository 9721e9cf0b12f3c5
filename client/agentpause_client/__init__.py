"""Put an agent's actions under the control of an agentpause portal. Only the names exported here are public."""

from agentpause_client.agent import Agent
from agentpause_client.errors import (
    AgentPauseError,
    Denied,
    NotJson,
    Refused,
    ReplayDiverged,
    ResultNotStored,
    RunFailed,
    StepFailed,
    StepUndone,
    Unavailable,
    UsageError,
)
from agentpause_client.execution.dormancy import Waking
from agentpause_client.execution.edits import Edit
from agentpause_client.execution.obligations import Obligation
from agentpause_client.execution.scope import Step, current_step
from agentpause_client.holds import Aborted, Busy, Dormant, Edited, Hold, OutcomeUnknown, Paused, PendingApproval
from agentpause_client.lifecycle.declarations import ProhibitedInterruption
from agentpause_client.runs import AsyncRun, Run
from agentpause_client.steps.outcomes import Outcome
from agentpause_client.tasks import AsyncTask, Task
from agentpause_client.tools import AsyncTool, Tool

__all__ = [
    "Aborted",
    "Agent",
    "AgentPauseError",
    "AsyncRun",
    "AsyncTask",
    "AsyncTool",
    "Busy",
    "Denied",
    "Dormant",
    "Edit",
    "Edited",
    "Hold",
    "NotJson",
    "Obligation",
    "Outcome",
    "OutcomeUnknown",
    "Paused",
    "PendingApproval",
    "ProhibitedInterruption",
    "Refused",
    "ReplayDiverged",
    "ResultNotStored",
    "Run",
    "RunFailed",
    "Step",
    "StepFailed",
    "StepUndone",
    "Task",
    "Tool",
    "Unavailable",
    "UsageError",
    "Waking",
    "current_step",
]
