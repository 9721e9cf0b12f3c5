"""Opening a run, what it remembers, and its end."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from approvals.contract import events, interruptions, obligations, pauses, policy, undo
from approvals.contract.refusals import Conflict, Forbidden, InFlight, Invalid, RunEnded
from approvals.contract.state import Agent, Checkpoint, Declaration, Memo, Run
from approvals.contract.turn import SYSTEM, Turn

MAX_DEPTH = 16


class Opening(Struct, frozen=True, kw_only=True):
    key: str
    declared: Declaration
    task: str | None = None
    parent: str | None = None
    heartbeat_seconds: int | None = None
    plan: list[Any] = []
    context: dict[str, Any] = {}


def open_run(turn: Turn, run_id: str, opening: Opening) -> Run:
    """Open a run for the acting agent under this id, or return the one that has the key already."""
    world, agent = turn.world, turn.world.agent(turn.actor.name)
    if existing := world.run_keyed(agent.name, opening.parent, opening.key):
        return existing
    if spent := world.spent_key(key_digest(agent.name, opening.parent, opening.key)):
        # Its journal is gone, so a new run would repeat every effect.
        detail = "The run with this key has ended and been erased. Use a new key."
        raise Conflict("run_erased", detail, run=spent.run, run_status=spent.how)
    parent = world.run(opening.parent) if opening.parent else None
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
        acts_for=turn.acts_for,
        agent_tools=agent.settings.tools,
        declared=declared,
        plan=opening.plan,
        context=opening.context,
    )
    turn.append(f"run:{run_id}", opened)
    if parent:
        turn.record(parent, events.ChildOpened(run_id, agent.name))
    pauses.inherit(turn, world.run(run_id))
    return world.run(run_id)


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


def remember(turn: Turn, run: Run, key: str, value: Any) -> Memo:
    if memo := turn.world.find(Memo, run.id, key):
        return memo
    # An aborted run may not know yet, and may still have a prohibited interruption to see through.
    if run.ending in ("completed", "failed"):
        raise RunEnded(run.ending)
    turn.record(run, events.MemoStored(key, value))
    return turn.world.get(Memo, run.id, key)


def checkpoint(turn: Turn, run: Run, checkpointed: events.RunCheckpointed) -> None:
    if turn.world.find(Checkpoint, run.id, checkpointed.key):
        return
    if run.ending:
        raise RunEnded(run.ending)
    if run.unconfirmed_edits:
        raise Conflict("edit_unconfirmed", "A person edited this run. Read the edit and confirm it with a recheck.")
    wake_by = run.dormancy.wake_by if run.dormancy else None
    obligations.require_valid(turn.world, checkpointed.obligations or (), wake_by, run)
    turn.record(run, checkpointed)


def finish(turn: Turn, run: Run, finished: events.RunFinished) -> None:
    if run.ending == finished.outcome:
        return
    if run.ending:
        raise RunEnded(run.ending)
    if run.in_flight:
        raise InFlight
    if run.pauses:
        raise Conflict("paused", "The run is paused, and can finish once a person resumes it.")
    if run.open_children and finished.outcome == "completed":
        raise Conflict("open_children", "The run has children that have not ended.")
    below = turn.world.active_descendants(run)
    if any(other.taken_over and other.own_pauses and not other.ending for other in below):
        raise Conflict("paused", "A person has taken over a run under this one, and failing would abort it.")
    _end(turn, run, finished)
    for descendant in below:
        if not descendant.ending:
            _end(turn, descendant, events.RunAborted(run.stream, "A run above it failed."), by_system=True)


def abort(turn: Turn, run: Run, reason: str, force: bool = False) -> None:
    below = turn.world.active_descendants(run)
    if run.ending in ("completed", "failed") and not (force and any(other.interruptions for other in below)):
        raise RunEnded(run.ending)
    if run.pauses and any(other.undo_queue for other in below):
        undo.put_in_order(turn, run.root)  # 0.1.0 did not note undos below, and the pause on them must outlive the run
    for member in [turn.current(run), *below]:
        if not member.ending:
            _end(turn, member, events.RunAborted(run.stream, reason))
        if force:
            interruptions.cut_all(turn, member)


def _end(turn: Turn, run: Run, event: events.Event, by_system: bool = False) -> None:
    run = turn.record(run, event, SYSTEM if by_system else None)
    if run.parent:
        turn.record(turn.world.run(run.parent), events.ChildEnded(run.id, run.status), SYSTEM)
