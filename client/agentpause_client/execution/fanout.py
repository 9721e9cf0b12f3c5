"""Branches of a run, side by side. Each goes as far as it can, whatever stops the others."""

from collections.abc import Sequence
from typing import Any

from agentpause_client.drivers import Driver, Flow
from agentpause_client.errors import Unavailable, UsageError
from agentpause_client.holds import Hold, foremost


async def gather(driver: Driver, branches: Sequence[Flow[Any]], limit: int) -> list[Any]:
    if limit < 1:
        raise UsageError(f"Nothing would run, at {limit} at a time. Pass 1 or more.")
    finished = await driver.together(branches, limit)
    errors = [error for branch in finished if (error := branch.exception())]
    # A failure would end the run under the branches that are only waiting. It comes up again once they are through.
    hold = foremost(error for error in errors if isinstance(error, Hold))
    if first := hold or min(errors, key=lambda error: not isinstance(error, Unavailable), default=None):
        raise first
    return [branch.result() for branch in finished]
