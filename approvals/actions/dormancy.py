"""Sleeping and waking."""

from functools import partial

from approvals.access import Caller
from approvals.actions import locks
from approvals.actions.write import write_run
from approvals.contract import dormancy, events
from approvals.contract.refusals import Invalid
from approvals.contract.state import Run, Sleep
from approvals.contract.turn import Turn


def sleep(
    caller: Caller, run_id: str, request: dormancy.SleepRequest
) -> tuple[Run, dormancy.SleepVerdict, Sleep | None]:
    def rule(turn: Turn, run: Run) -> tuple[dormancy.SleepVerdict, Sleep | None]:
        return dormancy.sleep(turn, run, request), turn.world.find(Sleep, run.id, request.key)

    run, (verdict, record) = write_run(caller, run_id, "work", rule, partial(locks.budget, caller.name))
    return run, verdict, record


def wake(caller: Caller, run_id: str, key: str, reason: str) -> Run:
    return write_run(caller, run_id, "wake", partial(dormancy.wake, key=key, reason=reason))[0]


def signal(caller: Caller, run_id: str, received: events.SignalReceived) -> Run:
    def rule(turn: Turn, run: Run) -> None:
        if caller.kind == "person" and not received.reason:
            raise Invalid("reason", "A person's signal needs a reason.")
        dormancy.signal(turn, run, received)

    return write_run(caller, run_id, "signal", rule)[0]


def extend_budget(caller: Caller, run_id: str, extended: events.BudgetExtended) -> Run:
    return write_run(caller, run_id, "extend", partial(dormancy.extend_budget, extended=extended))[0]
