"""What time alone does to a run. Any command that meets a passed deadline enforces it first."""

from datetime import datetime

from approvals.contract import escalations, events, interruptions, once, pauses, runs
from approvals.contract.state import Run
from approvals.contract.turn import Turn


def enforce(turn: Turn, run: Run) -> None:
    def passed(deadline: datetime | None) -> bool:
        return deadline is not None and deadline <= turn.now

    once.review(turn, run)
    if not passed(run.due_at):
        return
    for key, expires_at in run.leases.items():
        if passed(expires_at) and (live := turn.step(run, key).live_attempt):
            turn.record(run, events.LeaseLapsed(key, live.id))
    for interruption in run.interruptions:
        if passed(interruption.expires_at):
            interruptions.close(turn, run, interruption, "timed_out")
    for key in [key for key, due_at in run.pending.items() if passed(due_at)]:
        approval = turn.world.approval_of(turn.step(run, key))
        if passed(approval.expires_at):
            turn.record(run, events.ApprovalExpired(approval.token))
        else:
            escalations.chase(turn, run, approval)
    if run.dormancy and passed(run.dormancy.wake_by):
        turn.record(run, events.SleepEnded(run.dormancy.key, "timer"))
    run = turn.current(run)
    if passed(run.idle_at):
        runs.finish(turn, run, events.RunFinished("completed", None))
        run = turn.current(run)
    if passed(run.lost_at):
        run = turn.record(run, events.RunLost(run.last_contact_at))
    if passed(run.unclaimed_at):
        escalations.escalate(turn, run, "unclaimed", "", "The run could go on, but no worker has taken it.")
    if run.unused_key and passed(run.key_overdue_at):
        holder = run.unused_key.first_run
        message = f"It waits for a once key that the run {holder} holds and is not using. Ending that run frees it."
        escalations.escalate(turn, run, "once_key_unused", "", message)
    if passed(run.stop_overdue_at):
        pauses.review(turn, turn.current(run))  # what has just lapsed may have been all that kept it going
        if not turn.current(run).frozen_seq:
            escalations.escalate(turn, run, "not_stopping", "", "It was told to pause, and has not stopped.")
