"""Asking to act. A step's past and its run's state may answer, and otherwise the gate does."""

from msgspec import Struct

from approvals.domain import events
from approvals.domain.approvals import decisions, questions
from approvals.domain.context import CommandContext
from approvals.domain.control import interruptions, pauses
from approvals.domain.records import Proposal, Run, Step
from approvals.domain.refusals import Invalid
from approvals.domain.runs import lifecycle
from approvals.domain.steps import denials, gate, lookalikes, once, verdicts
from approvals.domain.steps.records import UNDO_PREFIX
from approvals.domain.steps.verdicts import Verdict
from audit.jsontext import same

# A run lists its open steps, and a step its attempts, on a row that every command on it loads.
MAX_OPEN_STEPS, MAX_ATTEMPTS = 10_000, 1000


class StepRequest(Struct, frozen=True, kw_only=True):
    """`defaulted` arguments were left to the tool, and `incidental` ones do not make it another call.

    `earlier_keys` are those that the call would have had before its tool gained some of the defaulted ones.
    With `release`, a seq, the agent lets go of the run if the step must wait.
    """

    key: str
    attempt: str
    proposal: Proposal
    lease_seconds: int | None = None
    retry: str | None = None
    prompt: str = ""
    defaulted: tuple[str, ...] = ()
    earlier_keys: tuple[str, ...] = ()
    incidental: tuple[str, ...] = ()
    release: int | None = None


def ask(ctx: CommandContext, run: Run, request: StepRequest) -> Verdict:
    """The first verdict that fits."""
    step = ctx.state.find(Step, run.id, request.key)
    _validate(ctx, run, step, request)
    if step and _may_reopen(run, step, request):
        run = ctx.record(run, events.StepReopened(step.key, request.attempt))
        step = ctx.step(run, step.key)
    verdict = (
        _from_another_run(ctx, run, step, request)
        or (step and _from_history(step, request))
        or _from_run_state(ctx, run, step, request)
        or _from_limits(run, step)
        or (_from_denial(ctx, run, request) if step is None else None)
        or gate.judge(ctx, run, step or _propose(ctx, run, request), request.attempt, request.lease_seconds)
    )
    if request.key in ctx.current(run).undelivered and verdict.kind not in ("ended", "paused", "dormant", "recheck"):
        prompt = request.prompt if verdict.kind == "denied" else None
        ctx.record(run, events.StepDelivered(request.key, verdict.kind, prompt))
    if verdict.kind == "wait" and request.release is not None:
        lifecycle.release(ctx, ctx.current(run), request.release)
    is_observed = all(agent.is_observed for agent in ctx.state.agents_above(run))
    return Verdict(verdict.kind, {**verdict.details, "mode": "observe"}) if is_observed else verdict


def _validate(ctx: CommandContext, run: Run, step: Step | None, request: StepRequest) -> None:
    limit = ctx.state.agent(run.agent).settings.limits.lease
    if request.lease_seconds and request.lease_seconds > limit:
        raise Invalid("lease_seconds", f"This agent's limit is {limit} seconds.")
    if request.retry == request.attempt:
        raise Invalid("attempt", "A retry needs a new attempt.")
    if step:
        _require_same_call(ctx, step, request)
    elif request.key.startswith(UNDO_PREFIX):
        raise Invalid("key", f'Keys that start with "{UNDO_PREFIX}" are for undos that a person has queued.')
    elif request.proposal.question:
        questions.check_schema(request.proposal.question)


def _require_same_call(ctx: CommandContext, step: Step, request: StepRequest) -> None:
    if not _is_same_call(ctx, step, request):
        problem = "This key was first used with another tool, other arguments or another question."
        raise Invalid("key", problem, code="key_reused")


def _is_same_call(ctx: CommandContext, step: Step, request: StepRequest) -> bool:
    first, proposal = step.proposal, request.proposal
    if first.question and proposal.question:
        asked, again = first.question, proposal.question
        return asked.prompt == again.prompt and same(asked.schema, again.schema)
    if first.tool != proposal.tool:
        return False
    # A parameter that the tool has gained since, and that is left at its default, does not make it another call.
    gained = set(request.defaulted).difference(first.args or ())
    as_then = {name: value for name, value in (proposal.args or {}).items() if name not in gained}
    if same(first.args, as_then) or same(step.args, as_then) or same(step.args, proposal.args):
        return True
    # A late report gives a step back the arguments that ran, and the agent may know only those of the steer.
    steers = (ctx.state.approval(attempt.steered_at).decision for attempt in step.attempts if attempt.steered_at)
    return any(steer and same(steer.args, proposal.args) for steer in steers)


def _may_reopen(run: Run, step: Step, request: StepRequest) -> bool:
    if request.retry is None or request.retry != step.attempt or run.ending or step.is_undo:
        return False
    return step.state == "failed" or (step.state == "denied" and step.denial is not None and step.denial.by != "person")


def _from_another_run(ctx: CommandContext, run: Run, step: Step | None, request: StepRequest) -> Verdict | None:
    if step and step.state == "unknown":
        # The other run's idempotency key is not this one's, so no retry is safe.
        return Verdict("unknown") if once.taken_elsewhere(ctx, run, step.key, request.proposal) else None
    if step and step.state not in ("ready", "waiting"):
        return None
    verdicts_by_key = (_from_holder(ctx, run, step, request, key) for key in (request.key, *request.earlier_keys))
    return next(filter(None, verdicts_by_key), None)


def _from_holder(ctx: CommandContext, run: Run, step: Step | None, request: StepRequest, key: str) -> Verdict | None:
    if spent := once.erased_holder(ctx, run, key, request.proposal):
        return once.verdict_from_erased(ctx, run, request.key, request.proposal.tool, spent)
    first = once.holder(ctx, run, key, request.proposal)
    if first is None:
        return None
    # A step that is under way yields to one that may have had its effect, or to the same call if that alone says once.
    if step and not once.may_have_had_effect(first) and (step.once or not _is_same_call(ctx, first, request)):
        return None
    _require_same_call(ctx, first, request)
    if step and verdicts.outcome_of(first):
        decisions.withdraw(ctx, run, step, "Another run's step has settled this key.")
    return once.verdict_from(ctx, ctx.current(run), first)


def _from_history(step: Step, request: StepRequest) -> Verdict | None:
    if outcome := verdicts.outcome_of(step):
        return outcome
    own = step.granted(request.attempt)
    if step.state == "in_flight":
        return None if own is step.live_attempt else verdicts.busy("Another attempt holds the lease.")
    if step.state == "unknown" and (own or not step.may_go_in_doubt):
        return Verdict("unknown")
    return verdicts.busy("This attempt is over. Ask again with a new one.") if own else None


def _from_run_state(ctx: CommandContext, run: Run, step: Step | None, request: StepRequest) -> Verdict | None:
    if interruptions.protects(run, step, request.proposal.tool):
        return None
    if step and step.is_undo and step.key in run.undo_queue:
        # An undo that 0.1.0 queued counts as passing even the pauses on agents, which none may.
        if run.pauses_on_undo or any(not pause.source.startswith("run:") for pause in run.pauses):
            return pauses.tell(ctx, run, request.key, request.proposal)
        is_next = step.key == run.undo_queue[0] and not run.undo_behind
        return None if is_next else verdicts.busy("A newer effect must be undone first.")
    if run.ending or (step and step.is_undo):
        return Verdict("unknown" if step and step.state == "unknown" else "ended")
    if pauses.stops_here(run, request.proposal.tool, ctx.now):
        return pauses.tell(ctx, run, request.key, request.proposal)
    if run.dormancy:
        return Verdict("dormant")
    if run.credentials_due or run.unconfirmed_edits:
        credentials = run.declared.credentials if run.credentials_due else ()
        return Verdict("recheck", {"credentials": credentials, "edits": run.unconfirmed_edits})
    return None


def _from_limits(run: Run, step: Step | None) -> Verdict | None:
    if step is None and len(run.leases) + len(run.pending) + len(run.unknown) >= MAX_OPEN_STEPS:
        return verdicts.busy(f"The run has {MAX_OPEN_STEPS} steps that are waiting, in flight or unknown.")
    if step and step.state == "ready" and len(step.attempts) >= MAX_ATTEMPTS:
        return verdicts.busy(f"The step has been granted {MAX_ATTEMPTS} times, and will not be again.")
    return None


def _from_denial(ctx: CommandContext, run: Run, request: StepRequest) -> Verdict | None:
    first = denials.standing(ctx, run, request.proposal, request.prompt, request.incidental)
    if first is None:
        return None
    return verdicts.outcome_of(denials.repeat(ctx, run, _propose(ctx, run, request), first, request.prompt))


def _propose(ctx: CommandContext, run: Run, request: StepRequest) -> Step:
    like = lookalikes.earlier(ctx.state, run, request.key, request.proposal, request.defaulted)
    resembles = like.run if like else None
    ctx.record(run, events.StepProposed(request.key, request.attempt, request.proposal, ctx.acts_for, resembles))
    return ctx.step(run, request.key)
