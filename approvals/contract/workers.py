"""Which process has a run: heartbeats, letting go of it, and taking it up."""

from collections.abc import Collection
from datetime import timedelta

from approvals.contract import events
from approvals.contract.state import Run
from approvals.contract.turn import Turn


def note_contact(turn: Turn, run: Run) -> Run:
    """Any write by the agent is a heartbeat."""
    run = turn.world.change(run, last_contact_at=turn.now)
    return turn.record(run, events.RunFound()) if run.lost or run.not_back else run


def heartbeat(turn: Turn, run: Run, attempts: Collection[str]) -> None:
    for key in run.leases if attempts else ():
        live = turn.step(run, key).live_attempt
        if live and live.id in attempts and live.lease_expires_at < turn.now + timedelta(seconds=live.lease_seconds):
            turn.record(run, events.LeaseRenewed(key, live.id))
    if run.pauses and not run.told_to_stop:
        turn.record(run, events.PauseDelivered(None))


def release(turn: Turn, run: Run, seq: int) -> None:
    # A release that predates the latest claim comes from a process that no longer has the run.
    if run.released or seq < run.claimed_seq or not run.active:
        return
    turn.record(run, events.RunReleased(unblocked=run.unblocked_seq > seq or _can_move(run)))


def _can_move(run: Run) -> bool:
    if run.undoing:
        key = run.undo_queue[0]
        return key in run.undelivered or not (key in run.pending or key in run.unknown or key in run.leases)
    waits = run.pending or run.unknown or run.leases or run.open_children or run.awaited
    return bool(run.undelivered or run.unconfirmed_edits) or not waits


def claim(turn: Turn, run: Run, worker: str) -> bool:
    if run.claimable_since is None:
        return False
    turn.world.change(turn.record(run, events.RunClaimed(worker)), last_contact_at=turn.now)
    return True
