"""Before a call: the step's verdict. Between calls: what the model has to be told."""

from approvals.commands import conversations
from approvals.domain.context import CommandContext
from approvals.domain.control import edits
from approvals.domain.records import Run
from approvals.domain.steps import asking, verdicts
from approvals.domain.steps.verdicts import Verdict
from approvals.interop.hooks import answers, calls
from approvals.interop.hooks.calls import Call

HOLDS = ("wait", "paused", "dormant")


def ask(ctx: CommandContext, run: Run, conversation: str, call: Call) -> Verdict:
    step = calls.step_of(ctx.state, conversations.runs_of(ctx.state, run.agent, conversation), call.id)
    if step and not calls.is_same(step, call):
        return verdicts.busy("This call was first made with other arguments, or in another directory.")
    if step and step.run != run.id:
        if settled := verdicts.outcome_of(step) or (Verdict("unknown") if step.state == "unknown" else None):
            return settled
        step = None  # it never ran, and an approval does not outlive its run
    step = step or calls.take_up(ctx, run, call)
    request = asking.StepRequest(
        key=step.key if step else call.id,
        attempt=calls.new_attempt(step, call.id),
        proposal=step.proposal if step else call.proposal,
        # No hook fires while a command runs, or while the developer sits at the host's own prompt, to renew it.
        lease_seconds=ctx.state.agent(run.agent).settings.limits.lease,
        prompt=calls.latest_prompt(run),
        incidental=calls.incidental(call.tool),
    )
    verdict = asking.ask(ctx, ctx.current(run), request)
    if verdict.kind in HOLDS and call.host != "claude":
        calls.let_go(ctx, ctx.current(run), call)
    return verdict


def deliver_edits(ctx: CommandContext, run: Run) -> list[str]:
    """Only for a moment when the main model is about to read, so that no call planned before an edit can follow it."""
    run = ctx.current(run)
    if run.ending or not run.unconfirmed_edits:
        return []
    edits.recheck(ctx, run, run.seq, {})
    return [answers.edit(edit) for edit in run.unconfirmed_edits]


def decided(ctx: CommandContext, run: Run) -> list[str]:
    return [answers.decided(ctx.step(run, key)) for key in run.undelivered if key not in run.unknown]
