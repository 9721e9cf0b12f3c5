"""While the portal only observes an agent, a call runs as if there were no adapter, and is recorded if it can be."""

import itertools
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from agentpause_client.adapters.core.answers import Answer
from agentpause_client.adapters.core.calls import Call
from agentpause_client.adapters.core.governor import Governor
from agentpause_client.adapters.core.grants import Grant
from agentpause_client.drivers import Driver
from agentpause_client.errors import AgentPauseError, Refused, Unavailable
from agentpause_client.execution import scope
from agentpause_client.holds import Hold
from agentpause_client.transport.modes import hurried

logger = logging.getLogger("agentpause_client")
T = TypeVar("T")
LEFT_ALONE_SECONDS = 5
_RAISED = "agentpause:raised"


class Observer:
    def __init__(self, governor: Governor) -> None:
        self._governor = governor
        self._down_until = 0.0

    async def is_on(self, driver: Driver) -> bool:
        """Asked once. After that, each verdict says."""
        portal = self._governor.portal
        if portal.mode.is_observed is None and not self.is_portal_down:
            try:
                with hurried():
                    portal.mode.hear((await portal.get(driver, "/token")).get("mode") == "observe")
            except Unavailable:
                self._down_until = time.monotonic() + LEFT_ALONE_SECONDS
            except Refused:
                return False
        return portal.mode.was_observed if portal.mode.is_observed is None else portal.mode.is_observed

    @property
    def is_portal_down(self) -> bool:
        return time.monotonic() < self._down_until

    def missed(self, call: Call, why: Exception) -> None:
        logger.warning("A call of %s goes unrecorded, since its agent is only observed. %s", call.tool, why)
        if isinstance(why, Unavailable):
            self._down_until = time.monotonic() + LEFT_ALONE_SECONDS

    async def is_stopped(self, driver: Driver, call: Call) -> bool:
        """For a framework that can pause only before it comes to the tool."""
        if not self._governor.only_watches(call):
            return True
        try:
            if not self.is_portal_down:
                with hurried():
                    run = (await self._governor.read_for(driver, call)).current
                return bool(run.record["status"] not in ("running", "waiting"))
        except Unavailable as outage:
            self.missed(call, outage)
        return False

    async def run(
        self, driver: Driver, call: Call, tool: Callable[[], Awaitable[T]], as_stored: Callable[[T], Any]
    ) -> tuple[T] | None:
        """What the tool returns. It raises what the tool raises. None says that the call must be governed after all."""
        if not self._governor.only_watches(call):
            return None
        try:
            claimed = None if self.is_portal_down else await self._claim(driver, call)
        except Hold:
            return None
        except AgentPauseError as trouble:
            if isinstance(trouble, Refused) and trouble.status in (401, 403):  # revoking a token stops an agent
                return None
            self.missed(call, trouble)
            claimed = None
        if claimed is None:
            return (await tool(),)
        if isinstance(claimed, Answer):  # a replay, or a person's edit
            return None
        if claimed.steered or not self._governor.portal.mode.is_observed:
            await claimed.not_run(driver)
            return None
        try:
            with scope.inside(claimed.step):
                returned = await tool()
        except BaseException as error:
            await self._report(driver, claimed, {_RAISED: claimed.describe(error)})
            raise
        await self._report(driver, claimed, as_stored(returned))
        return (returned,)

    async def _claim(self, driver: Driver, call: Call) -> Grant | Answer:
        """The framework checks the arguments itself, and may try a call again that has raised."""
        args = call.coerced_args
        mark = call.mark or self._governor.fingerprint(call.tool, call.args)
        for tries in itertools.count():
            again = replace(call, id=f"{call.id}@{tries}" if tries else call.id, args=args, schema=None, mark=mark)
            with hurried():
                claimed = await self._governor.claim(driver, again, wait=0)
            if not (isinstance(claimed, Answer) and isinstance(claimed.result, dict) and _RAISED in claimed.result):
                break
        return claimed

    async def _report(self, driver: Driver, grant: Grant, result: Any) -> None:
        with suppress(AgentPauseError, Hold), hurried():  # a report that was not taken is sent again in the background
            await grant.done(driver, result)
