"""How an attempt turned out, as the agent reports it or a person settles it."""

from approvals.domain import events
from approvals.domain.approvals import decisions, escalations
from approvals.domain.context import CommandContext
from approvals.domain.policy import tallies
from approvals.domain.records import Attempt, Run, Step
from approvals.domain.refusals import Conflict
from audit.jsontext import same


def report(ctx: CommandContext, run: Run, reported: events.StepReported) -> Step:
    step, attempt = _granted(ctx, run, reported.key, reported.attempt)
    if reported.outcome in attempt.reports and not _other_result(step, reported):
        return step
    contradiction = _contradiction(step, attempt, reported)
    ctx.record(run, reported)
    tallies.recount(ctx, run, step)
    if reported.outcome in ("done", "unknown"):
        decisions.withdraw(ctx, run, step, "An earlier attempt reported late.")
    if contradiction:
        escalations.escalate(ctx, run, "contradiction", step.key, contradiction)
    return ctx.step(run, step.key)


def leaves_totals_alone(step: Step | None, reported: events.StepReported) -> bool:
    """True of nearly every report, which then need not wait for the steps of other runs."""
    attempt = step.granted(reported.attempt) if step else None
    return step is not None and attempt in step.possible_effects and reported.outcome in ("done", "unknown")


def settle(ctx: CommandContext, run: Run, settled: events.StepSettled) -> Step:
    step, attempt = _granted(ctx, run, settled.key, settled.attempt)
    if attempt.outcome == "unknown":
        ctx.record(run, settled)
        tallies.recount(ctx, run, step)
    elif attempt.settled_as != settled.outcome or attempt.outcome != settled.outcome:
        now = attempt.outcome or "in flight"
        raise Conflict("not_unknown", f"This attempt's outcome is not unknown: it is {now}.", state=step.state)
    return ctx.step(run, step.key)


def _granted(ctx: CommandContext, run: Run, key: str, attempt_id: str) -> tuple[Step, Attempt]:
    step = ctx.state.find(Step, run.id, key)
    attempt = step.granted(attempt_id) if step else None
    if step is None or attempt is None:
        raise Conflict("not_granted", "This attempt was never granted.")
    return step, attempt


def _other_result(step: Step, reported: events.StepReported) -> bool:
    return reported.outcome == "done" and step.state == "done" and not same(step.result, reported.result)


def _contradiction(step: Step, attempt: Attempt, reported: events.StepReported) -> str | None:
    new = reported.outcome
    if attempt.outcome not in (None, "unknown", new):
        source = "settled" if attempt.settled_as else "reported"
        return f"An attempt was {source} as {attempt.outcome}, and the agent now reports {new}."
    # What a person typed in for a result is no rival to the real one.
    if _other_result(step, reported) and any("done" in other.reports for other in step.attempts):
        return "The step was reported done twice, with different results. The first one stands."
    later = step.attempts[step.attempts.index(attempt) + 1 :]
    if (new == "failed" and step.state == "done") or (new == "done" and any(a.outcome == "failed" for a in later)):
        return "One attempt reported done and another failed. The step counts as done."
    return None
