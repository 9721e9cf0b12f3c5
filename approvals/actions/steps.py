"""Asking to act, and saying how it went."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

from approvals.access import Caller
from approvals.actions import locks, lookups
from approvals.actions.write import write_run
from approvals.contract import events, once, results, steps
from approvals.contract.refusals import Conflict
from approvals.contract.state import Agent, Run, Step
from approvals.contract.turn import Turn
from approvals.contract.verdicts import Verdict
from approvals.models import prepared
from approvals.models.store import Read, by_key
from audit import jsontext

T = TypeVar("T")


def write_asking(
    caller: Caller,
    run_id: str,
    rule: Callable[[Turn, Run], T],
    once_key: str | None = None,
    expects: Iterable[Read] = (),
) -> tuple[Run, T]:
    """`write_run` for a rule that may grant a step or change a total. It also locks what trees share."""

    def lock() -> None:
        if once_key is not None:
            locks.once_key(once_key)
        locks.counters_of(run_id)

    return write_run(caller, run_id, "work", rule, lock, expects)


def ask(caller: Caller, run_id: str, request: steps.StepRequest) -> tuple[Run, Step | None, Verdict]:
    def rule(turn: Turn, run: Run) -> tuple[Step | None, Verdict]:
        verdict = steps.ask(turn, run, request)
        return turn.world.find(Step, run.id, request.key), verdict

    expects = [
        by_key(Step, run_id, request.key),
        by_key(Agent, caller.name),
        (prepared.spent_keys, (once.key_digest(caller.name, request.key),)),
        (prepared.once_steps, (request.key,)),
    ]
    run, (step, verdict) = write_asking(caller, run_id, rule, request.key if request.proposal.once else None, expects)
    return run, step, verdict


def report(caller: Caller, run_id: str, reported: events.StepReported) -> tuple[Run, Step]:
    def rule(turn: Turn, run: Run) -> Step:
        if not results.leaves_totals_alone(turn.world.find(Step, run.id, reported.key), reported):
            locks.counters_of(run.id)
        return results.report(turn, run, reported)

    return write_run(caller, run_id, "work", rule, expects=[by_key(Step, run_id, reported.key)])


def settle(caller: Caller, run_id: str, settled: events.StepSettled) -> tuple[Run, Step]:
    def rule(turn: Turn, run: Run) -> Step:
        step = turn.world.find(Step, run.id, settled.key)
        attempt = step.granted(settled.attempt) if step else None
        if step and attempt and attempt.settled_as and attempt.outcome != "unknown":
            entry, first = lookups.settlements(step)[attempt.id]
            if (entry.actor, jsontext.dumps(first)) != (caller.actor, jsontext.dumps(settled)):
                detail = f"{entry.actor.name} has already settled this as {first.outcome}: {first.reason}"
                raise Conflict("not_unknown", detail, state=step.state)
        return results.settle(turn, run, settled)

    return write_run(caller, run_id, "settle", rule, partial(locks.counters_of, run_id))
