"""Opening a run, what it remembers, which process has it, and its end."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from approvals.domain import events, policy
from approvals.domain.context import SYSTEM, CommandContext
from approvals.domain.control import interruptions, pauses, undo
from approvals.domain.dormancy import obligations
from approvals.domain.records import Agent, Checkpoint, Declaration, Memo, Run
from approvals.domain.refusals import Conflict, Forbidden, InFlight, Invalid, RunEnded

MAX_DEPTH = 16


class Opening(Struct, frozen=True, kw_only=True):
    key: str
    declared: Declaration
    task: str | None = None
    parent: str | None = None
    heartbeat_seconds: int | None = None
    plan: list[Any] = []
    context: dict[str, Any] = {}


def open_run(ctx: CommandContext, run_id: str, opening: Opening) -> Run:
    """Open a run for the acting agent under this id, or return the one that has the key already."""
    state, agent = ctx.state, ctx.state.agent(ctx.actor.name)
    if existing := state.run_keyed(agent.name, opening.parent, opening.key):
        return existing
    if spent := state.spent_key(key_digest(agent.name, opening.parent, opening.key)):
        # Its journal is gone, so a new run would repeat every effect.
        detail = "The run with this key has ended and been erased. Use a new key."
        raise Conflict("run_erased", detail, run=spent.run, run_status=spent.how)
    parent = state.run(opening.parent) if opening.parent else None
    _check_place(agent, parent)
    usual = min(opening.declared.heartbeat_seconds, agent.settings.limits.heartbeat)
    declared = replace(opening.declared, heartbeat_seconds=opening.heartbeat_seconds or usual)
    _check_limits(agent, declared)
    opened = events.RunOpened(
        agent=agent.name,
        key=opening.key,
        task=opening.task,
        ancestors=(*parent.ancestors, parent.id) if parent else (),
        owner=agent.owner,
        acts_for=ctx.acts_for,
        agent_tools=agent.settings.tools,
        declared=declared,
        plan=opening.plan,
        context=opening.context,
    )
    ctx.append(f"run:{run_id}", opened)
    if parent:
        ctx.record(parent, events.ChildOpened(run_id, agent.name))
    pauses.inherit(ctx, state.run(run_id))
    return state.run(run_id)


def key_digest(agent: str, parent: str | None, key: str) -> str:
    return policy.digest("run", agent, parent, key)


def _check_place(agent: Agent, parent: Run | None) -> None:
    if parent is None:
        if agent.settings.requires_parent:
            raise Forbidden("This agent may only work as a subagent. Name a parent run.")
    elif parent.ending:
        raise RunEnded(parent.ending)
    elif len(parent.ancestors) + 2 > MAX_DEPTH:
        raise Invalid("parent", f"A tree of runs is at most {MAX_DEPTH} deep.")


def _check_limits(agent: Agent, declared: Declaration) -> None:
    limits = agent.settings.limits
    if declared.heartbeat_seconds > limits.heartbeat:
        raise Invalid("heartbeat_seconds", f"This agent's limit is {limits.heartbeat} seconds.")
    for index, interruption in enumerate(declared.prohibited_interruptions):
        if interruption.max_seconds > limits.prohibited_interruption:
            raise Invalid(
                f"prohibited_interruptions.{index}.max_seconds",
                f"This agent's limit is {limits.prohibited_interruption} seconds.",
            )


def remember(ctx: CommandContext, run: Run, key: str, value: Any) -> Memo:
    if memo := ctx.state.find(Memo, run.id, key):
        return memo
    # An aborted run may not know yet, and may still have a prohibited interruption to see through.
    if run.ending in ("completed", "failed"):
        raise RunEnded(run.ending)
    ctx.record(run, events.MemoStored(key, value))
    return ctx.state.get(Memo, run.id, key)


def checkpoint(ctx: CommandContext, run: Run, checkpointed: events.RunCheckpointed) -> None:
    if ctx.state.find(Checkpoint, run.id, checkpointed.key):
        return
    if run.ending:
        raise RunEnded(run.ending)
    if run.unconfirmed_edits:
        raise Conflict("edit_unconfirmed", "A person edited this run. Read the edit and confirm it with a recheck.")
    wake_by = run.dormancy.wake_by if run.dormancy else None
    obligations.require_valid(ctx.state, checkpointed.obligations or (), wake_by, run)
    ctx.record(run, checkpointed)


def finish(ctx: CommandContext, run: Run, finished: events.RunFinished, seq: int | None = None) -> None:
    if run.ending == finished.outcome:
        return
    if run.ending:
        raise RunEnded(run.ending)
    if seq is not None and (run.unconfirmed_edits or run.undo_queue or run.edited_seq > seq):
        raise Conflict("stale", "A person has edited the run, or queued an undo. Read it again.")
    if run.in_flight:
        raise InFlight
    if run.pauses:
        raise Conflict("paused", "The run is paused, and can finish once a person resumes it.")
    if run.open_children and finished.outcome == "completed":
        raise Conflict("open_children", "The run has children that have not ended.")
    below = ctx.state.active_descendants(run)
    if any(other.taken_over and other.own_pauses and not other.ending for other in below):
        raise Conflict("paused", "A person has taken over a run under this one, and failing would abort it.")
    _end(ctx, run, finished)
    for descendant in below:
        if not descendant.ending:
            _end(ctx, descendant, events.RunAborted(run.stream, "A run above it failed."), by_system=True)


def abort(ctx: CommandContext, run: Run, reason: str, force: bool = False) -> None:
    below = ctx.state.active_descendants(run)
    if run.ending in ("completed", "failed") and not (force and any(other.interruptions for other in below)):
        raise RunEnded(run.ending)
    if run.pauses and any(other.undo_queue for other in below):
        undo.put_in_order(ctx, run.root)  # 0.1.0 did not note undos below, and the pause on them must outlive the run
    for member in [ctx.current(run), *below]:
        if not member.ending:
            _end(ctx, member, events.RunAborted(run.stream, reason))
        if force:
            interruptions.cut_all(ctx, member)


def _end(ctx: CommandContext, run: Run, event: events.Event, by_system: bool = False) -> None:
    run = ctx.record(run, event, SYSTEM if by_system else None)
    if run.parent:
        ctx.record(ctx.state.run(run.parent), events.ChildEnded(run.id, run.status), SYSTEM)


def note_contact(ctx: CommandContext, run: Run) -> Run:
    """Any write by the agent is a heartbeat."""
    run = ctx.state.change(run, last_contact_at=ctx.now)
    return ctx.record(run, events.RunFound()) if run.lost or run.not_back else run


def heartbeat(ctx: CommandContext, run: Run, attempts: Collection[str]) -> None:
    for key in run.leases if attempts else ():
        live = ctx.step(run, key).live_attempt
        if live and live.id in attempts and live.lease_expires_at < ctx.now + timedelta(seconds=live.lease_seconds):
            ctx.record(run, events.LeaseRenewed(key, live.id))
    if run.pauses and not run.told_to_stop:
        ctx.record(run, events.PauseDelivered(None))


def release(ctx: CommandContext, run: Run, seq: int) -> None:
    # A release that predates the latest claim comes from a process that no longer has the run.
    if run.released or seq < run.claimed_seq or not run.active:
        return
    ctx.record(run, events.RunReleased(unblocked=run.unblocked_seq > seq or _can_move(run)))


def _can_move(run: Run) -> bool:
    if run.undoing:
        key = run.undo_queue[0]
        return key in run.undelivered or not (key in run.pending or key in run.unknown or key in run.leases)
    waits = run.pending or run.unknown or run.leases or run.open_children or run.awaited
    return bool(run.undelivered or run.unconfirmed_edits) or not waits


def claim(ctx: CommandContext, run: Run, worker: str) -> bool:
    if run.claimable_since is None:
        return False
    ctx.state.change(ctx.record(run, events.RunClaimed(worker)), last_contact_at=ctx.now)
    return True
