"""A whole step: match it to the journal, claim it, have its effect, report."""

import inspect
import itertools
import logging
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from agentpause_client import keys, tracing
from agentpause_client.drivers import Driver
from agentpause_client.errors import Denied, NotJson, Refused, ReplayDiverged, StepFailed, describe, summarise
from agentpause_client.execution import scope
from agentpause_client.execution.scope import Step
from agentpause_client.execution.state import Execution
from agentpause_client.execution.waiting import Waiter
from agentpause_client.holds import OutcomeUnknown
from agentpause_client.steps import deploys, gate, matching, retries
from agentpause_client.steps.digests import NO_SECRETS, Secrets
from agentpause_client.steps.gate import Proposal
from agentpause_client.steps.invocations import Invocation
from agentpause_client.steps.outcomes import NOT_STORED, Outcome, failure, outcome_of
from agentpause_client.transport.portal import backoff
from agentpause_client.values import Json, copied, round_trip

logger = logging.getLogger("agentpause_client")


@dataclass(frozen=True, kw_only=True)
class Effect:
    """`prepare` turns the portal's arguments into the call to make. If it raises, nothing has run."""

    prepare: Callable[[Json], Callable[[], Any]]
    fails_on: tuple[type[Exception], ...] = ()
    undo_tool: str | None = None
    secrets: Secrets = NO_SECRETS


async def take(execution: Execution, driver: Driver, proposal: Proposal, effect: Effect | None) -> Outcome[Any]:
    with execution.calling("step", proposal.key, again=proposal.retry is not None):
        proposal = await matching.reconcile(execution, driver, proposal)
        try:
            return await _replay_or_perform(execution, driver, proposal, effect)
        except (StepFailed, Denied) as error:
            retries.saw_failure(execution, proposal, error)
            raise


async def take_call(
    execution: Execution, driver: Driver, proposal: Proposal, effect: Effect, call: Invocation
) -> Outcome[Any]:
    """`take` for a tool's call, which the journal may have under an earlier signature."""

    async def answer(question: Proposal) -> Any:
        return (await take(execution, driver, question, None)).result

    with execution.calling("call", proposal.key, again=True):
        found = await deploys.as_journalled(execution, driver, proposal, call, answer)
    first = (execution.journal.steps.get(found.key) or {}).get("proposed_args") or call.args
    respelt = replace(effect, prepare=lambda granted: effect.prepare(call.respell(granted, first)))
    outcome = await take(execution, driver, found, respelt)

    def as_now(args: Json) -> Json:
        removed = call.removed(args, first)
        return {name: value for name, value in call.respell(args, first).items() if name not in removed}

    result = effect.secrets.reveal(outcome.result)
    return replace(outcome, result=result, args=as_now(outcome.args), proposed=as_now(outcome.proposed))


async def _replay_or_perform(
    execution: Execution, driver: Driver, proposal: Proposal, effect: Effect | None
) -> Outcome[Any]:
    if verdict := retries.noted_verdict(execution, proposal):
        return outcome_of(proposal, verdict)
    if proposal.retry:
        await retries.note_failure(execution, driver, proposal.key)
    # The portal offers the run to workers until its news of a step has been asked for.
    must_ask = proposal.retry or proposal.key in execution.record["undelivered"]
    if not must_ask and (verdict := execution.journal.verdict_on(proposal.key)):
        return outcome_of(proposal, verdict)
    if execution.stops_at_a_hold:
        proposal = replace(proposal, release=execution.seq)
    # A TaskGroup cancels the other branches when one meets a hold, which must not cut an effect short.
    return await driver.shielded(perform(execution, driver, proposal, effect), lambda: bool(execution.shift.held))


async def ask(execution: Execution, driver: Driver, prompt: str, schema: Any, key: str | None) -> Any:
    scope.enclosing_run("run.ask()")
    question = round_trip({"prompt": prompt, "schema": schema}, "The question")
    proposal = Proposal(key=keys.fit(key or keys.derived("question", question)), question=question)
    return (await take(execution, driver, proposal, None)).result


async def perform(execution: Execution, driver: Driver, proposal: Proposal, effect: Effect | None) -> Outcome[Any]:
    async with tracing.governed(execution.runtime.portal, driver, proposal.tool):
        return await _perform(execution, driver, proposal, effect)


async def _perform(execution: Execution, driver: Driver, proposal: Proposal, effect: Effect | None) -> Outcome[Any]:
    waiter, tries = Waiter(execution, driver), itertools.count()
    while True:
        try:
            claimed = await gate.claim(execution, driver, proposal, waiter)
        except Refused as refusal:
            if refusal.code != "key_reused":
                raise
            message = f"The key {proposal.key!r} already names a different call, here or in a run that has it once."
            raise ReplayDiverged(f"{message} {matching.ADVICE}") from None
        if not isinstance(claimed, Step):
            return outcome_of(proposal, claimed)
        assert effect, "a question is answered, never granted"
        try:
            return await _execute(execution, driver, proposal, effect, claimed)
        except OutcomeUnknown as doubt:
            # From here on an outage raises this too: Unavailable would say that nothing ran.
            await waiter.sit_out(doubt, execution.seq, at_most=0)
            await driver.sleep(backoff(next(tries), 15))


async def _execute(
    execution: Execution, driver: Driver, proposal: Proposal, effect: Effect, step: Step
) -> Outcome[Any]:
    call = None
    try:
        call = effect.prepare(copied(step.args))
        with scope.inside(step):
            returned = await driver.call(call)
            # A generator's body runs as it is read, which must be within its step.
            if inspect.isgenerator(returned):
                returned = await driver.call(partial(list, returned))
            elif inspect.isasyncgen(returned):
                returned = await driver.call(partial(_listed, returned))
    except Exception as raised:
        error = describe(raised, effect.secrets.redact)
        if call and not isinstance(raised, effect.fails_on):
            raise await report_unknown(execution, driver, step, error) from raised
        try:
            return await report_failed(execution, driver, proposal, step, error)
        except (StepFailed, OutcomeUnknown) as stop:
            raise stop from raised
    except BaseException as interruption:
        # A timeout ends as an ordinary exception, after which the run must neither finish nor try another way.
        execution.cut_short.add(step.key)
        execution.holds["step", step.key] = _doubt(step, "was cut short, and may have had its effect."), execution.seq
        await gate.report(
            execution, driver, step, "unknown", retry=False, error=describe(interruption, effect.secrets.redact)
        )
        raise
    return await report_done(execution, driver, proposal, step, returned, effect.secrets, effect.undo_tool)


async def _listed(items: AsyncIterator[Any]) -> list[Any]:
    return [item async for item in items]


async def report_done(
    execution: Execution,
    driver: Driver,
    proposal: Proposal,
    step: Step,
    returned: Any,
    secrets: Secrets,
    undo_tool: str | None = None,
) -> Outcome[Any]:
    try:
        result = secrets.conceal(round_trip(returned, "Its result"))
        undo = {"tool": undo_tool, "args": {"args": step.args, "result": result}} if undo_tool else None
        stored = await _report(execution, driver, step, "done", result=result, undo=undo)
    except (NotJson, Refused) as problem:
        if isinstance(problem, Refused) and problem.status not in (400, 413, 422):
            raise _doubt(step, f"ran, but the portal refused its report: {problem}") from problem
        stored = await _report(execution, driver, step, "done", result={NOT_STORED: secrets.redact(str(problem))})
    return _stored_outcome(proposal, step, stored)


async def report_failed(
    execution: Execution, driver: Driver, proposal: Proposal, step: Step, error: Json
) -> Outcome[Any]:
    """Raises StepFailed, unless another attempt or a person has had the step done in the meantime."""
    stored = await _report(execution, driver, step, "failed", error=error)
    if stored["state"] == "failed":
        raise failure(step.key, step.attempt, error)
    if stored["state"] != "done":
        raise _doubt(step, "failed here, but had passed to another attempt. Resume the run later.")
    return _stored_outcome(proposal, step, stored)


async def report_unknown(execution: Execution, driver: Driver, step: Step, error: Json) -> OutcomeUnknown:
    logger.warning("Step %r raised %s", step.key, summarise(error))
    await gate.report(execution, driver, step, "unknown", error=error)
    advice = "If that exception always means no effect, list it in fails_on=."
    return _doubt(step, f"raised {summarise(error)}, and may have had its effect. {advice}")


def _stored_outcome(proposal: Proposal, step: Step, stored: Json) -> Outcome[Any]:
    granted = {"attempt": step.attempt, "args": step.args, "instruction": step.instruction}
    return outcome_of(proposal, {**granted, "verdict": "done", "result": stored["result"]})


async def _report(execution: Execution, driver: Driver, step: Step, outcome: str, **details: Any) -> Json:
    if (stored := await gate.report(execution, driver, step, outcome, **details)) is None:
        raise _doubt(step, f"is {outcome}, but the portal is not answering. This process goes on sending the report.")
    execution.shift.progressed |= outcome == "done"
    return stored


def _doubt(step: Step, what: str) -> OutcomeUnknown:
    return OutcomeUnknown(f"Step {step.key!r} {what}", run=step.run, key=step.key)
