"""Taking a run as far as it can go, by replaying its task from the top."""

import reprlib
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial
from typing import Any

from agentpause_client import drivers
from agentpause_client.drivers import Driver
from agentpause_client.errors import ReplayDiverged, RunFailed, UsageError, summarise
from agentpause_client.execution.state import ENDINGS, FINISHED, Execution, Setting
from agentpause_client.holds import Aborted, Busy, Edited, Hold
from agentpause_client.lifecycle.executing import executing
from agentpause_client.runs import AsyncRun, Run
from agentpause_client.steps.parameters import Parameters, is_async
from agentpause_client.values import Json


class TaskBody:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.parameters = Parameters(function, skip=1)
        self.is_async = is_async(function)

    async def run(self, execution: Execution, driver: Driver) -> Any:
        run = AsyncRun(execution) if self.is_async else Run(execution)
        try:
            call = self.parameters.call(self.parameters.without_removed(deepcopy(execution.record["input"] or {})), run)
        except TypeError as error:
            execution.divergence = ReplayDiverged(f"The task no longer takes the input that it began with: {error}.")
            raise execution.divergence from None
        return await driver.call(call)


def run_of(held: object) -> str:
    """The id of the run to resume."""
    run = held.resume_run if isinstance(held, Hold) else held
    if not (isinstance(run, str) and run) or run.startswith("{"):
        raise UsageError(
            f"resume() takes a hold or a run's id, and not {reprlib.repr(held)}. "
            "For what to_json() returned, pass Hold.from_json(text)."
        )
    return run


async def resume(setting: Setting, driver: Driver, record: Json, tasks: Mapping[str, TaskBody]) -> Any:
    if body := tasks.get(record["task"]):
        return await drivers.switch(driver, body.is_async, partial(execute, setting, record, body))
    if record["status"] in ENDINGS or record["undo_queue"]:
        return await execute(setting, record, None, driver)
    raise UsageError(_no_task(record))


async def execute(setting: Setting, record: Json, body: TaskBody | None, driver: Driver) -> Any:
    """The run's result. With no body, only its undos can be run."""
    while True:
        execution = Execution(setting, record, is_task=True)
        try:
            async with executing(execution, driver):
                if not execution.finished:
                    if body is None:
                        raise Busy(_no_task(record), run=execution.id)
                    execution.result = await body.run(execution, driver)
        except Edited:
            setting.shift.held.discard(execution.id)  # it starts over, and can be cancelled again
            record = await execution.read(driver)
        except Aborted:
            # Another process may have finished it first.
            if (record := await execution.read(driver))["status"] not in FINISHED:
                raise
            return _result(record)
        except Exception as error:
            # A parent must meet the same exception now as on its replays, which do not run the child again.
            if setting.parent and execution.record["status"] == "failed":
                raise failure(execution.record) from error
            raise
        else:
            return _result(execution.record)


def _result(record: Json) -> Any:
    if record["status"] == "failed":
        raise failure(record)
    return record["result"]


def failure(record: Json) -> RunFailed:
    message = f"The run {record['key']!r} failed. {summarise(record['result'])}"
    message += "\nA failed run stays failed. To try again, start one with a new key."
    return RunFailed(message, run=record["id"], error=record["result"])


def _no_task(record: Json) -> str:
    if record["task"]:
        return f"This Agent has no task named {record['task']!r}. Import the module that defines it, before resuming."
    return f"The run has no task to replay. Enter `with agent.run({record['key']!r})` again."
