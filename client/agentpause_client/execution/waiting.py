"""Stopping at a hold: blocking until it may have lifted, or raising it."""

import logging
import math
import time
from datetime import UTC, datetime

from agentpause_client.drivers import Driver
from agentpause_client.errors import Unavailable
from agentpause_client.execution import edits
from agentpause_client.execution.state import ENDINGS, Execution
from agentpause_client.holds import Aborted, Busy, Dormant, Hold, Paused
from agentpause_client.transport.portal import backoff
from agentpause_client.values import Json

logger = logging.getLogger("agentpause_client")
POLL_SECONDS = 20
# For an approval that takes longer than one poll. Thousands may wait, and each poll costs the portal a request.
LONG_POLL_SECONDS = 50
OUTAGE_POLL_SECONDS = 1


def paused(execution: Execution, key: str | None = None, why: str = "") -> Paused:
    sentences = f"Run {execution.id} is paused.", why, "Once a person has resumed it, resume it here."
    return Paused(" ".join(filter(None, sentences)), run=execution.id, key=key)


def why_paused(record: Json) -> str:
    return " ".join(f"{pause['reason'].rstrip('.')}." for pause in record["pauses"])


def aborted(execution: Execution, key: str | None = None) -> Aborted:
    message = f"Run {execution.id} has ended and takes no more steps. To try again, start one with a new key."
    return Aborted(message, run=execution.id, key=key)


async def hold_on_run(execution: Execution, driver: Driver, key: str, verdict: str) -> Hold:
    """For the verdicts that a step and a sleep share."""
    match verdict:
        case "paused":
            return paused(execution, key)
        case "dormant":
            return _dormant(execution, key, (await execution.read(driver))["dormancy"])
        case "ended":
            raise aborted(execution, key)
    message = f"{key!r} got the verdict {verdict!r}, which this client does not know. Upgrade it."
    return Busy(message, run=execution.id, key=key)


def _dormant(execution: Execution, key: str, dormancy: Json | None) -> Dormant:
    run = execution.id
    if dormancy is None:
        return Dormant(f"Run {run} was asleep, and has just woken. Resume it.", run=run, key=key)
    message = f"Run {run} is in the sleep {dormancy['key']!r} until {dormancy['wake_by']} at the latest. "
    if dormancy["heartbeat_seconds"] and execution.wait is not True:
        message += "It has promised heartbeats, and will be reported lost unless it is resumed with wait=True."
        logger.warning("%s", message)
    else:
        message += "Resume it once it wakes, leave it to a worker, or pass wait=."
    return Dormant(message, run=run, key=key, wake_by=datetime.fromisoformat(dormancy["wake_by"]))


class Waiter:
    """The waiting of one call, which `wait=` bounds as a whole. It outlasts an outage of the portal."""

    def __init__(self, execution: Execution, driver: Driver) -> None:
        self._execution = execution
        self._driver = driver
        self._closed_before = execution.closed
        self._deadline: float | None = None
        self._latest: Hold | None = None

    async def poll(self, hold: Hold, seq: int, at_most: float = POLL_SECONDS) -> Json:
        """The run, once it has moved past `seq` or a while has passed. Raises the hold when time is up."""
        execution, self._latest = self._execution, hold
        if self._deadline is None:
            self._deadline = time.monotonic() + (math.inf if execution.wait is True else execution.wait)
        above = list(execution.lineage())[1:]
        while (left := self._deadline - time.monotonic()) > 0:
            if execution.closed != self._closed_before or any(other.closed for other in above):
                break
            if execution.shift.draining.is_set():
                break
            try:
                # The runs above are blocked on this one, and a heartbeat is their only way to acknowledge a pause.
                for other in above if isinstance(hold, Paused) else ():
                    await other.post(self._driver, "heartbeat", {})
                return await execution.read(self._driver, after=seq, wait=round(min(left, at_most), 3))
            except Unavailable:
                await self._driver.sleep(min(left, backoff(4, 5)))
        raise hold

    async def sit_out(self, hold: Hold, seq: int, at_most: float = POLL_SECONDS) -> Json:
        """As `poll`, in the middle of the user's code, which must not go on if the run changed under it."""
        record = await self.poll(hold, seq, at_most)
        edits.require_unchanged(self._execution, record)
        return record

    async def sit_out_pause(self, record: Json, key: str | None = None) -> Json:
        """For a pause seen in the run's record: no verdict has told the portal that the run has stopped for it."""
        if self._execution.wait:
            await self._execution.post(self._driver, "heartbeat", {})
        return await self.sit_out(paused(self._execution, key, why_paused(record)), record["seq"])

    async def outlast(self, outage: Unavailable) -> None:
        """Go on waiting at the latest hold. A call that has met none fails with the outage."""
        if self._latest is None:
            raise outage
        await self.sit_out(self._latest, self._execution.seq, at_most=OUTAGE_POLL_SECONDS)


async def stop_if_leaving(execution: Execution, driver: Driver, key: str) -> None:
    """Take no new step once the process is letting go of the run, except to finish a prohibited interruption."""
    if execution.closed:
        why = "its task or block has already returned. Await every call, or use run.gather()"
    elif any(above.closed for above in execution.lineage()):
        why = "the run above it has stopped"
    elif execution.shift.draining.is_set():
        why = "this worker is stopping. Another will take the run up"
    elif execution.cut_short:
        why = f"step {min(execution.cut_short)!r} may have had its effect. Resume the run once that is settled"
    else:
        return
    for member in [execution] if execution.closed else execution.lineage():
        if member.record["prohibited_interruptions"] and (await member.read(driver))["open_interruptions"]:
            return
    raise Busy(f"{key!r} was not started, because {why}.", run=execution.id, key=key)


async def heed(execution: Execution, driver: Driver, status: str) -> None:
    """Honour a pause or an abort between steps, so that a run of nothing but memos cannot outlast one."""
    if status in ("running", "waiting"):
        return
    waiter, record = Waiter(execution, driver), await execution.read(driver)
    while not record["open_interruptions"]:
        if record["status"] in ENDINGS:
            raise aborted(execution)
        if not _pause_is_due(record):
            return
        record = await waiter.sit_out_pause(record)


def _pause_is_due(record: Json) -> bool:
    at_once = record["status"] == "paused" or not record["pause_points"]
    now = datetime.now(UTC)
    return any(at_once or datetime.fromisoformat(pause["grace_until"]) <= now for pause in record["pauses"])
