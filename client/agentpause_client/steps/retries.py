"""A retry overwrites its step's failure in the portal. A note keeps it, so that a replay takes the same branch."""

from agentpause_client import keys
from agentpause_client.drivers import Driver
from agentpause_client.errors import Denied, StepFailed
from agentpause_client.execution import memos
from agentpause_client.execution.journal import RETRIED
from agentpause_client.execution.state import Execution
from agentpause_client.steps.gate import Proposal
from agentpause_client.values import Json


def noted_verdict(execution: Execution, proposal: Proposal) -> Json | None:
    """What this call came to before it was retried."""
    note = execution.journal.retried.get((proposal.key, len(execution.failures.get(proposal.key, ()))))
    return note if note and note["retry"] == proposal.retry else None


def saw_failure(execution: Execution, proposal: Proposal, error: StepFailed | Denied) -> None:
    earlier = execution.failures.setdefault(proposal.key, [])
    call = {"key": proposal.key, "place": len(earlier), "retry": proposal.retry, "attempt": error.attempt}
    if isinstance(error, StepFailed):
        earlier.append({**call, "verdict": "failed", "error": error.error, "instruction": None})
    else:
        denial = {"by": error.by, "reason": error.reason, "instruction": error.instruction}
        earlier.append({**call, "verdict": "denied", **denial})


async def note_failure(execution: Execution, driver: Driver, key: str) -> None:
    """Before the retry is asked for."""
    for failure in execution.failures.get(key, [])[-1:]:
        if (name := keys.fit(f"{RETRIED}{failure['place']}:{key}")) not in execution.journal.memos:
            await memos.remember(execution, driver, name, failure)
