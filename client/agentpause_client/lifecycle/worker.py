"""The worker: takes up whichever of the agent's runs can move, until it is told to stop."""

import logging
import os
import socket
import threading
import time
from collections.abc import Mapping
from contextlib import nullcontext

from agentpause_client.drivers import Driver
from agentpause_client.errors import RunFailed, Unavailable, UsageError
from agentpause_client.execution import fanout
from agentpause_client.execution.runtime import Runtime
from agentpause_client.execution.state import Setting, Shift
from agentpause_client.holds import Hold
from agentpause_client.lifecycle import resuming
from agentpause_client.lifecycle.draining import set_on_signal
from agentpause_client.lifecycle.resuming import TaskBody
from agentpause_client.transport.portal import backoff
from agentpause_client.values import Json

logger = logging.getLogger("agentpause_client")
# A claim that is cut off may strand its run, so a stopping worker waits the poll out. That keeps it short.
CLAIM_SECONDS = 2
MAX_DELAY_SECONDS = 15
REMEMBERED_RUNS = 10_000


class Worker:
    def __init__(
        self, runtime: Runtime, tasks: Mapping[str, TaskBody], name: str | None, stop: threading.Event | None
    ) -> None:
        if not tasks:
            raise UsageError("This Agent has no tasks to work on. Import the modules that define them first.")
        self._runtime = runtime
        self._tasks = tasks
        self._name = name or f"{socket.gethostname()}:{os.getpid()}"
        self._stop = stop or threading.Event()
        self._heeds_signals = stop is None and threading.current_thread() is threading.main_thread()
        self._idle: dict[str, int] = {}  # for each run, how often in a row it was taken up and did not move
        self._lock = threading.Lock()

    async def work(self, driver: Driver, concurrency: int) -> None:
        with set_on_signal(self._stop) if self._heeds_signals else nullcontext():
            try:
                await fanout.gather(driver, [self._serve] * concurrency, concurrency)
            finally:
                self._stop.set()
            await self._runtime.renewer.flush(driver)

    async def _serve(self, driver: Driver) -> None:
        claim = {"worker": self._name, "tasks": list(self._tasks), "wait": CLAIM_SECONDS, "history": True}
        failures = 0
        try:
            while not self._stop.is_set():
                try:
                    record = (await self._runtime.portal.post(driver, "/runs/claim", claim, retry=False)).body
                except Unavailable as error:
                    logger.log(logging.DEBUG if failures else logging.WARNING, "%s", error)
                    failures += 1
                    await self._rest(driver, backoff(failures, 5))
                    continue
                failures = 0
                if record:
                    await self._take_up(driver, record)
        finally:
            # A refused token stops every slot, and is raised to whoever started the worker.
            self._stop.set()

    async def _take_up(self, driver: Driver, record: Json) -> None:
        """A run that the portal offers again at once, though it cannot move, is released later each time."""
        with self._lock:
            idle = self._idle.pop(record["id"], 0)
            self._idle[record["id"]] = idle + 1
            if len(self._idle) > REMEMBERED_RUNS:
                del self._idle[next(iter(self._idle))]
        shift = Shift(self._stop, backoff(idle, MAX_DELAY_SECONDS) if idle else 0)
        try:
            await resuming.resume(Setting(self._runtime, shift=shift), driver, record, self._tasks)
        except (Hold, RunFailed) as stop:
            logger.info("Run %s stopped: %s", record["id"], stop)
        except (Exception, BaseExceptionGroup):
            logger.exception("Run %s raised.", record["id"])
        if shift.progressed:
            with self._lock:
                self._idle.pop(record["id"], None)

    async def _rest(self, driver: Driver, seconds: float) -> None:
        until = time.monotonic() + seconds
        while time.monotonic() < until and not self._stop.is_set():
            await driver.sleep(0.1)
