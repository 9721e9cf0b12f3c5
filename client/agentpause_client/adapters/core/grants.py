"""Leave to run one call now. Its lease is kept alive until it is reported, from whichever callback or thread."""

from collections.abc import Awaitable, Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any

from agentpause_client.adapters.core import answers
from agentpause_client.adapters.core.answers import Answer
from agentpause_client.adapters.core.asking import Go
from agentpause_client.adapters.core.results import packed
from agentpause_client.drivers import Driver
from agentpause_client.errors import describe
from agentpause_client.execution import scope
from agentpause_client.holds import Hold
from agentpause_client.steps import gate, taking
from agentpause_client.steps.digests import Secrets
from agentpause_client.steps.outcomes import Outcome
from agentpause_client.values import Json, same


class Failed(Exception):
    """For an adapter to raise when its framework says that the tool certainly had no effect."""


def bad_steer(misfit: object) -> Failed:
    return Failed(f"A person changed the arguments to ones that the tool does not take. {misfit}")


class Grant:
    """Report it once. A report that cannot be made now raises OutcomeUnknown, and is sent again in the background."""

    def __init__(self, go: Go, secrets: Secrets, fails_on: tuple[type[Exception], ...]) -> None:
        self.step = go.step
        self.steered = not same(go.step.args, go.proposal.args)
        self._run, self._proposal = go.run, go.proposal
        self._secrets = secrets
        self._fails_on: tuple[type[Exception], ...] = (Failed, *fails_on)
        self.has_secrets = bool(secrets.digests)
        self.always_fails_cleanly = Exception in fails_on
        self._run.runtime.renewer.watch(self._run.pulse)

    @property
    def args(self) -> Json:
        """What the tool must run with. Raises UsageError if a person steered a secret."""
        return self._secrets.restore(deepcopy(self.step.args))

    @property
    def note(self) -> str | None:
        """What the model must hear along with the result."""
        return answers.note_on_grant(self.step.args if self.steered else None, self.step.instruction)

    async def confirm(self, driver: Driver) -> bool:
        """For a grant that has lain unused: whether it still holds. If not, it is given back."""
        holds = False
        try:
            holds = await gate.still_granted(self._run, driver, self._proposal, self.step)
        finally:
            if not holds:
                await self.not_run(driver)
        return holds

    async def run(
        self, driver: Driver, tool: Callable[[Json], Awaitable[Any]], passes: tuple[type[BaseException], ...] = ()
    ) -> Answer:
        """`tool(args)` gives the result as JSON. What `passes` is the framework pausing the tool, to run it again."""
        try:
            with scope.inside(self.step):
                result = await tool(self.args)
        except passes:
            await self.not_run(driver)
            raise
        except self._fails_on as error:
            return await self.failed(driver, error)
        except Exception as error:
            raise await self.unknown(driver, error) from error
        except BaseException as interruption:
            await self._give_up(driver, "unknown", retry=False, error=self.describe(interruption))
            raise
        return await self.done(driver, result)

    async def done(self, driver: Driver, result: Any) -> Answer:
        answer = await self._answer(
            taking.report_done(self._run, driver, self._proposal, self.step, packed(result), self._secrets)
        )
        return Answer(ran=True, result=result, note=self.note) if answer is answers.NOT_KEPT else answer

    async def failed(self, driver: Driver, error: BaseException) -> Answer:
        """It certainly had no effect."""
        report = taking.report_failed(self._run, driver, self._proposal, self.step, self.describe(error))
        return await self._answer(report)

    async def unknown(self, driver: Driver, error: BaseException) -> Hold:
        """It may have had its effect. Returns the hold to stop at."""
        try:
            return await taking.report_unknown(self._run, driver, self.step, self.describe(error))
        finally:
            self._run.runtime.renewer.forget(self._run.pulse)

    async def not_run(self, driver: Driver) -> None:
        """It was not tried, and may be granted again."""
        await self._give_up(driver, "not_run")

    async def _give_up(self, driver: Driver, outcome: str, **details: Any) -> None:
        try:
            await gate.report(self._run, driver, self.step, outcome, **details)
        finally:
            self._run.runtime.renewer.forget(self._run.pulse)

    async def _answer(self, report: Awaitable[Outcome[Any]]) -> Answer:
        try:
            outcome = await report
            return answers.of_outcome(replace(outcome, result=self._secrets.reveal(outcome.result)))
        except answers.ENDINGS as ending:
            return answers.of_ending(ending)
        finally:
            self._run.runtime.renewer.forget(self._run.pulse)

    def describe(self, error: BaseException) -> Json:
        return describe(error, self._secrets.redact)
