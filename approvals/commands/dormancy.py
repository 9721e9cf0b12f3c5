"""Sleeping and waking."""

from functools import partial
from typing import Any

from rest_framework.exceptions import ValidationError

from approvals.access import OWN_AGENT, Caller, Permission
from approvals.commands import locks
from approvals.commands.base import ENDED, Done, RunCommand
from approvals.commands.fields import Integer, Json, Name, Remark, RequestKey, Seconds
from approvals.commands.write import write_run
from approvals.domain import events
from approvals.domain.context import CommandContext
from approvals.domain.dormancy import sleeping
from approvals.domain.records import Run, Sleep
from approvals.domain.refusals import Invalid
from approvals.domain.state import State
from approvals.selectors import responses


def sleep(
    caller: Caller, run_id: str, request: sleeping.SleepRequest
) -> tuple[Run, sleeping.SleepVerdict, Sleep | None]:
    def rule(ctx: CommandContext, run: Run) -> tuple[sleeping.SleepVerdict, Sleep | None]:
        return sleeping.sleep(ctx, run, request), ctx.state.find(Sleep, run.id, request.key)

    run, (verdict, record) = write_run(caller, run_id, OWN_AGENT, rule, partial(locks.budget, caller.name))
    return run, verdict, record


class Wake(RunCommand):
    """End a run's sleep."""

    verb, icon, tag = "wake", "bell-alert", "Dormancy"
    allowed = Permission(safety_contact=True)
    common_reasons = ("What it waited for has happened", "It is needed sooner", "Checking on it")
    success = "You woke the run."
    rule = staticmethod(sleeping.wake)

    key = Name(help_text="The sleep's key.")

    @staticmethod
    def why_unavailable(state: State, caller: Caller, run: Run) -> str | None:
        return None if run.dormancy else "The run is not asleep."


class Signal(RunCommand):
    """Send a signal. It ends one sleep that waits for its name, also if it comes first."""

    verb, route, operation, tag = "signal", "signals", "send_signal", "Dormancy"
    title, icon, response = "Send a signal", "signal", responses.Signalled
    allowed = Permission(own_agent=True, signal_tokens=True)
    common_reasons = ("It happened, and the sender did not say", "Passing on a reply")

    key = RequestKey(help_text="A key that was used before changes nothing.")
    name = Name(label="Signal")
    data = Json(  # type: ignore[assignment]
        required=False,
        label="Its data, as JSON (optional)",
        help_text='The agent is given this, such as {"eta": "Friday"}.',
    )
    reason = Remark(required=False, help_text="Required of a person.")

    @staticmethod
    def rule(ctx: CommandContext, run: Run, **fields: Any) -> responses.Signalled:
        received = events.SignalReceived(**fields)
        if ctx.actor.kind == "person" and not received.reason:
            raise Invalid("reason", "A person's signal needs a reason.")
        sleeping.signal(ctx, run, received)
        return responses.Signalled(key=received.key, used=received.key not in ctx.current(run).signals)

    @staticmethod
    def why_unavailable(state: State, caller: Caller, run: Run) -> str | None:
        return ENDED if run.ending else None

    @classmethod
    def describe(cls, done: Done) -> str:
        kept = "No sleep waits for that signal now. It is kept for the next that does."
        return "You sent the signal." if done.result.used else kept

    @classmethod
    def respond(cls, done: Done) -> Any:
        return done.result


class ExtendBudget(RunCommand):
    """Give a run more sleeps or more time asleep. It does not resume the run."""

    verb, route, operation, tag = "extend", "budget", "extend_budget", "Dormancy"
    title, icon = "Extend budget", "clock"
    common_reasons = ("The wait is expected", "The other side is slow")
    success = "You extended the run's dormancy budget."

    key = RequestKey(help_text="A key that was used before changes nothing.")
    count = Integer(min_value=0, max_value=1_000_000, required=False, label="More sleeps")
    seconds = Seconds(min_value=0, required=False, label="More time asleep")

    def validate(self, data: dict[str, Any]) -> dict[str, Any]:
        if not (data.get("count") or data.get("seconds")):
            raise ValidationError({"count": "Give more sleeps, more time or both."})
        return data

    @staticmethod
    def rule(ctx: CommandContext, run: Run, **fields: Any) -> None:
        sleeping.extend_budget(ctx, run, events.BudgetExtended(**fields))

    @staticmethod
    def why_unavailable(state: State, caller: Caller, run: Run) -> str | None:
        return ENDED if run.ending else None
