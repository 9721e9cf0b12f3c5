"""Running the undos that a person has queued, in the portal's order."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

from agentpause_client.drivers import Driver
from agentpause_client.errors import Denied, ResultNotStored, StepFailed, UsageError
from agentpause_client.execution.runtime import UndoHandler
from agentpause_client.execution.state import Execution
from agentpause_client.steps import taking
from agentpause_client.steps.gate import Proposal
from agentpause_client.steps.taking import Effect
from agentpause_client.values import Json

logger = logging.getLogger("agentpause_client")


async def run_next(execution: Execution, driver: Driver) -> None:
    """One that fails or is denied goes on the owner's list, and does not hold up the rest."""
    step = execution.journal.steps[execution.record["undo_queue"][0]]
    handler = execution.runtime.undo_handlers.get(step["tool"])
    effect = Effect(prepare=partial(_prepare, step["tool"], handler), fails_on=handler.fails_on if handler else ())
    lease = handler.lease_seconds if handler else None
    proposal = Proposal(key=step["key"], tool=step["tool"], args=step["proposed_args"], lease_seconds=lease)
    try:
        await taking.perform(execution, driver, proposal, effect)
    except (Denied, StepFailed, ResultNotStored) as error:
        logger.warning("%s", error)


def _prepare(tool: str, handler: UndoHandler | None, given: Json) -> Callable[[], Any]:
    if handler is None:
        raise UsageError(f"This process has no undo handler named {tool}. Deploy one, then retry the undo.")
    return partial(handler.function, given["args"], given["result"])
