"""What time alone does to a run. Any command that meets a passed deadline enforces it first."""

from datetime import datetime

from approvals.domain import events
from approvals.domain.approvals import escalations
from approvals.domain.context import CommandContext
from approvals.domain.control import interruptions, pauses
from approvals.domain.records import Run
from approvals.domain.runs import lifecycle
from approvals.domain.steps import once


def enforce(ctx: CommandContext, run: Run) -> None:
    def passed(deadline: datetime | None) -> bool:
        return deadline is not None and deadline <= ctx.now

    once.review(ctx, run)
    if not passed(run.due_at):
        return
    for key, expires_at in run.leases.items():
        if passed(expires_at) and (live := ctx.step(run, key).live_attempt):
            ctx.record(run, events.LeaseLapsed(key, live.id))
    for interruption in run.interruptions:
        if passed(interruption.expires_at):
            interruptions.close(ctx, run, interruption, "timed_out")
    for key in [key for key, due_at in run.pending.items() if passed(due_at)]:
        approval = ctx.state.approval_of(ctx.step(run, key))
        if passed(approval.expires_at):
            ctx.record(run, events.ApprovalExpired(approval.token))
        else:
            escalations.chase(ctx, run, approval)
    if run.dormancy and passed(run.dormancy.wake_by):
        ctx.record(run, events.SleepEnded(run.dormancy.key, "timer"))
    run = ctx.current(run)
    if passed(run.idle_at):
        lifecycle.finish(ctx, run, events.RunFinished("completed", None))
        run = ctx.current(run)
    if passed(run.lost_at):
        run = ctx.record(run, events.RunLost(run.last_contact_at))
    if passed(run.unclaimed_at):
        escalations.escalate(ctx, run, "unclaimed", "", "The run could go on, but no worker has taken it.")
    if run.unused_key and passed(run.key_overdue_at):
        holder = run.unused_key.first_run
        message = f"It waits for a once key that the run {holder} holds and is not using. Ending that run frees it."
        escalations.escalate(ctx, run, "once_key_unused", "", message)
    if passed(run.stop_overdue_at):
        pauses.review(ctx, ctx.current(run))  # what has just lapsed may have been all that kept it going
        if not ctx.current(run).frozen_seq:
            escalations.escalate(ctx, run, "not_stopping", "", "It was told to pause, and has not stopped.")
