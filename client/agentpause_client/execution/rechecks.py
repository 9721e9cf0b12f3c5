"""Confirming, after a hold, that the run's credentials still work and that it has been shown any edits."""

import logging
from collections.abc import Iterable

from agentpause_client.drivers import Driver
from agentpause_client.errors import Refused
from agentpause_client.execution import edits, waiting
from agentpause_client.execution.state import Execution
from agentpause_client.values import Json

logger = logging.getLogger("agentpause_client")


async def recheck(execution: Execution, driver: Driver, due: Json) -> bool:
    """Answer a verdict, or a run, that names `credentials` and `edits`. False unless all is now confirmed.

    Either way the caller asks again, and learns then of a pause or of anything newer.
    """
    edits.require_delivered(execution, due["edits"])
    credentials = await _check(execution, driver, due["credentials"])
    try:
        await execution.post(driver, "recheck", {"seq": due["seq"], "credentials": credentials})
    except Refused as refusal:
        if refusal.code not in ("stale", "run_ended"):
            raise
        return False
    return all(credentials.values())


async def confirm_edits(execution: Execution, driver: Driver) -> None:
    """Before a checkpoint or the run's end, which get no verdict to prompt them."""
    record = await execution.read(driver)
    edits.require_unchanged(execution, record)
    if record["edits"] and not await recheck(execution, driver, record):
        await waiting.heed(execution, driver, "paused")


async def _check(execution: Execution, driver: Driver, names: Iterable[str]) -> dict[str, bool]:
    works = dict.fromkeys(names, False)
    for name in works:
        if (check := execution.runtime.credential_checks.get(name)) is None:
            logger.error("The credential %r has no check here. Add one with @agent.credential(%r).", name, name)
            continue
        try:
            works[name] = bool(await driver.call(check))
        except Exception:
            logger.exception("The check of the credential %r raised, which counts as failing.", name)
    return works
