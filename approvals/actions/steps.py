"""Asking to act, and saying how it went."""

from functools import partial

from approvals.access import Caller
from approvals.actions import locks
from approvals.actions.write import write_run
from approvals.contract import events, results, steps
from approvals.contract.state import Run, Step
from approvals.contract.turn import Turn
from approvals.contract.verdicts import Verdict


def ask(caller: Caller, run_id: str, request: steps.StepRequest) -> tuple[Run, Step | None, Verdict]:
    def rule(turn: Turn, run: Run) -> tuple[Step | None, Verdict]:
        verdict = steps.ask(turn, run, request)
        return turn.world.find(Step, run.id, request.key), verdict

    def lock() -> None:
        if request.proposal.once:
            locks.once_key(caller.name, request.key)
        locks.counters_of(run_id)

    run, (step, verdict) = write_run(caller, run_id, "work", rule, lock)
    return run, step, verdict


def report(caller: Caller, run_id: str, reported: events.StepReported) -> tuple[Run, Step]:
    return write_run(caller, run_id, "work", partial(results.report, reported=reported))


def settle(caller: Caller, run_id: str, settled: events.StepSettled) -> tuple[Run, Step]:
    return write_run(caller, run_id, "settle", partial(results.settle, settled=settled))
