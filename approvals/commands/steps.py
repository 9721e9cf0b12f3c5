"""Asking to act, and saying how it went."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from approvals.access import OWN_AGENT, Caller
from approvals.commands import locks, reading, signed_grants
from approvals.commands.base import Done, RunCommand
from approvals.commands.fields import Choice, Json, Name, StepKey, only_with
from approvals.commands.write import write_run
from approvals.domain import events
from approvals.domain.context import CommandContext
from approvals.domain.queries import where
from approvals.domain.records import Agent, Run, SpentKey, Step
from approvals.domain.refusals import Conflict
from approvals.domain.steps import asking, once, results
from approvals.domain.steps.verdicts import Verdict
from approvals.models.store import Read, by_key, read_of
from approvals.selectors import lookups, responses
from audit import jsontext

T = TypeVar("T")


def write_asking(
    caller: Caller,
    run_id: str,
    rule: Callable[[CommandContext, Run], T],
    once_key: str | None = None,
    expects: Sequence[Read] = (),
) -> tuple[Run, T]:
    """`write_run` for a rule that may grant a step or change a total. It also locks what trees share."""

    def lock() -> None:
        if once_key is not None:
            locks.once_key(once_key)
        locks.counters_of(run_id)

    return write_run(caller, run_id, OWN_AGENT, rule, lock, expects)


def ask(caller: Caller, run_id: str, request: asking.StepRequest) -> tuple[Run, Step | None, Verdict]:
    def rule(ctx: CommandContext, run: Run) -> tuple[Step | None, Verdict, dict[str, Any] | None]:
        verdict = asking.ask(ctx, run, request)
        step = ctx.state.find(Step, run.id, request.key)
        # At `wait` too, so that nobody is asked about arguments that no signed grant could cover.
        return step, verdict, signed_grants.claims(ctx, run, step) if step and verdict.kind in ("go", "wait") else None

    reading.read_ahead(run_id, request.proposal)
    expects = [
        by_key(Step, run_id, request.key),
        by_key(Agent, caller.name),
        read_of(where(SpentKey, digest=once.key_digest(caller.name, request.key))),
        read_of(where(Step, key=request.key, once=True)),
    ]
    once_key = request.key if request.proposal.once else None
    run, (step, verdict, claims) = write_asking(caller, run_id, rule, once_key, expects)
    if claims and verdict.kind == "go":
        verdict = Verdict("go", {**verdict.details, "grant": signed_grants.sign(claims)})
    return run, step, verdict


def report(caller: Caller, run_id: str, reported: events.StepReported) -> tuple[Run, Step]:
    def rule(ctx: CommandContext, run: Run) -> Step:
        if not results.leaves_totals_alone(ctx.state.find(Step, run.id, reported.key), reported):
            locks.counters_of(run.id)
        return results.report(ctx, run, reported)

    return write_run(caller, run_id, OWN_AGENT, rule, expects=[by_key(Step, run_id, reported.key)])


class Settle(RunCommand):
    """Say what became of an attempt whose outcome is unknown."""

    verb, operation, tag, response = "settle", "settle_step", "Steps", responses.Reported
    common_reasons = ("Checked the receiving system", "Confirmed with its operator")
    success = "You settled the step."
    lock = staticmethod(locks.counters_of)

    key = StepKey(help_text="The step's key.")
    attempt = Name(help_text="The attempt that is in doubt.")
    outcome = Choice(
        [("done", "It took effect: never run it again"), ("not_run", "It did not run: the agent may retry")],
        label="What happened",
    )
    result = Json(
        required=False,
        label="Its result, as JSON (optional)",
        help_text='The agent is given this, such as {"id": "re_81"}.',
    )

    def validate(self, data: dict[str, Any]) -> dict[str, Any]:
        only_with(data, data["outcome"] == "done", "A step that did not run has no result.", "result")
        return data

    @staticmethod
    def rule(ctx: CommandContext, run: Run, **fields: Any) -> Step:
        settled = events.StepSettled(**fields)
        step = ctx.state.find(Step, run.id, settled.key)
        attempt = step.granted(settled.attempt) if step else None
        if step and attempt and attempt.settled_as and attempt.outcome != "unknown":
            entry, first = lookups.settlements(step)[attempt.id]
            if (entry.actor, jsontext.dumps(first)) != (ctx.actor, jsontext.dumps(settled)):
                detail = f"{entry.actor.name} has already settled this as {first.outcome}: {first.reason}"
                raise Conflict("not_unknown", detail, state=step.state)
        return results.settle(ctx, run, settled)

    @classmethod
    def respond(cls, done: Done) -> Any:
        return responses.reported(*done)
