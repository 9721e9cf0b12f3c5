"""What surrounds the user's code: catching up with the run before, and ending or releasing it after."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from agentpause_client.drivers import Driver
from agentpause_client.errors import AgentPauseError, Refused, Unavailable, UsageError, describe
from agentpause_client.execution import awaiting, edits, rechecks, scope, waiting
from agentpause_client.execution.journal import Journal
from agentpause_client.execution.state import Execution
from agentpause_client.execution.waiting import Waiter
from agentpause_client.holds import Busy, Edited, Hold, foremost
from agentpause_client.lifecycle.conversations import finish_conversations
from agentpause_client.steps import undo
from agentpause_client.values import Json, round_trip

logger = logging.getLogger("agentpause_client")
TICK_SECONDS = 0.02


@asynccontextmanager
async def executing(execution: Execution, driver: Driver) -> AsyncIterator[None]:
    execution.runtime.renewer.watch(execution.pulse)
    execution.shift.executions.add(execution)
    seq = execution.seq
    try:
        await _catch_up(execution, driver)
        try:
            with scope.inside(execution):
                yield
        except (Exception, Hold, BaseExceptionGroup) as error:
            await _conclude(execution, driver, error)
            raise
        await _conclude(execution, driver, None)
    except GeneratorExit:
        raise
    except BaseException as stop:
        execution.closed = True
        if isinstance(stop, Hold):
            stop.resume_run = execution.id
            # Its own mark stands until a step has shown it to the portal.
            stop._seen = execution.shift.saved_mark or execution.runtime.portal.target.seen
        # After Ctrl-C in a fan-out. The steps under way keep their leases, and the run, until they have reported.
        while isinstance(stop, KeyboardInterrupt) and _has_steps_under_way(execution):
            await driver.sleep(TICK_SECONDS)
        if not (isinstance(stop, Edited) and execution.is_task):
            await _release(execution, driver, min((at for _, at in execution.holds.copy().values()), default=seq))
        raise
    finally:
        execution.shift.executions.discard(execution)
        execution.runtime.renewer.forget(execution.pulse)


def _has_steps_under_way(execution: Execution) -> bool:
    return any(other.pulse.leases and execution in other.lineage() for other in execution.shift.executions.copy())


async def _catch_up(execution: Execution, driver: Driver) -> None:
    """Do what a person has queued, and start the user's code only if the run may move."""
    waiter = Waiter(execution, driver)
    while True:
        record = execution.record
        # A prohibited interruption is seen through whatever has happened to the run.
        may_stop = not record["open_interruptions"]
        if record["undo_queue"]:
            if record["undo_queue"][0] not in execution.journal.steps:
                await _load(execution, driver)
            await undo.run_next(execution, driver)
            execution.record = await execution.read(driver)
        elif may_stop and record["status"] == "aborted":
            raise waiting.aborted(execution)
        elif may_stop and record["status"] == "paused":
            execution.record = await waiter.poll(
                waiting.paused(execution, why=waiting.why_paused(record)), record["seq"]
            )
        else:
            break
    if record["seq"] > 1 and not (execution.is_task and execution.finished):
        await _load(execution, driver)
    if not execution.ended:
        await edits.deliver(execution, driver)


async def _load(execution: Execution, driver: Driver) -> None:
    """The history comes with the run when that is opened, resumed or claimed."""
    history = execution.record.pop("history", None) or (await execution.read(driver, history=True)).get("history", {})
    read_on = partial(execution.runtime.portal.read_on, driver)
    lists = {name: await read_on(f"{execution.path}/{name}", page) for name, page in history.items()}
    execution.journal = Journal(**lists)


async def _conclude(execution: Execution, driver: Driver, error: BaseException | None) -> None:
    """End the run, or raise why it stays open. A hold counts even if the user's code caught it."""
    execution.closed = True
    while execution.active:
        await driver.sleep(TICK_SECONDS)
    if execution.divergence:
        with suppress(AgentPauseError):
            await execution.post(driver, "pause", {"reason": str(execution.divergence), "grace_seconds": 0})
            execution.divergence.add_note(
                f"Run {execution.id} is paused. Mend the code, then have its owner resume it."
            )
        raise execution.divergence
    if hold := foremost(hold for hold, _ in execution.holds.copy().values()):
        raise hold
    if error and _leaves_open(error):
        raise error
    if execution.finished:
        return
    if error:
        await _finish(execution, driver, _failure(error))
        return
    try:
        awaiting.require_all_begun(execution)
        result = round_trip(execution.result, "The run's result")
    except UsageError as problem:
        await _finish(execution, driver, _failure(problem))
        raise
    await _finish(execution, driver, {"outcome": "completed", "result": result})


def _leaves_open(error: BaseException) -> bool:
    if isinstance(error, BaseExceptionGroup):
        return any(map(_leaves_open, error.exceptions))
    return isinstance(error, Unavailable) or not isinstance(error, Exception)


def _failure(error: BaseException) -> Json:
    return {"outcome": "failed", "result": describe(error)}


async def _finish(execution: Execution, driver: Driver, ending: Json) -> None:
    waiter, portal = Waiter(execution, driver), execution.runtime.portal
    # The first try names the run as the user's code saw it. Any other follows a look at what has changed.
    attempt = {**ending, "seq": execution.record["seq"]}
    while True:
        seq = execution.seq
        try:
            execution.record = (await execution.post(driver, "finish", attempt)).body
            return
        except Refused as refusal:
            if refusal.code == "run_ended":
                raise waiting.aborted(execution) from None
            if refusal.code == "paused":
                await execution.post(driver, "heartbeat", {})
                hold: Hold | None = waiting.paused(execution)
            elif refusal.code == "stale" or (
                refusal.code == "open_children" and await finish_conversations(portal, driver, execution.id)
            ):
                hold = None
            elif refusal.code in ("in_flight", "open_children"):
                hold = Busy(f"Run {execution.id} cannot end yet. {refusal} Resume it later.", run=execution.id)
            elif refusal.status in (400, 413) and ending["outcome"] == "completed":
                await _finish(execution, driver, _failure(refusal))
                raise
            else:
                raise
        if hold:
            await waiter.sit_out(hold, seq)
        await rechecks.confirm_edits(execution, driver)
        attempt = ending


async def _release(execution: Execution, driver: Driver, seq: int) -> None:
    """`seq` is from before the earliest hold, so that the portal notices whatever has lifted one since."""
    record, shift, renewer = execution.record, execution.shift, execution.runtime.renewer
    if execution.ended and not (record["undo_queue"] or record["open_interruptions"]):
        return
    if execution.released_at == execution.seq:
        return
    path, body = f"{execution.path}/release", {"seq": seq}
    if shift.release_delay and not shift.progressed and not execution.parent:
        renewer.send_later(path, body, min(shift.release_delay, execution.pulse.interval))
        return
    try:
        await renewer.send(driver, path, body, retry=False)
    except Refused as refusal:
        logger.error("Run %s could not be released: %s", execution.id, refusal)
