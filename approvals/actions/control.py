"""Pausing, inspecting and resuming: a tree of runs, an agent, or everything."""

from functools import partial

from approvals import access
from approvals.access import Caller
from approvals.actions.write import write, write_run
from approvals.contract import edits, events, ownership, pauses, runs, undo
from approvals.contract.pauses import PauseOrder
from approvals.contract.state import Agent, Portal, Run
from approvals.contract.turn import Turn


def pause(caller: Caller, run_id: str, order: PauseOrder) -> Run:
    return write_run(caller, run_id, "pause", partial(pauses.pause_and_tell, order=order))[0]


def resume(caller: Caller, run_id: str, reason: str, seq: int) -> Run:
    return write_run(caller, run_id, "resume", partial(pauses.resume_run, reason=reason, seq=seq))[0]


def abort(caller: Caller, run_id: str, reason: str, force: bool = False) -> Run:
    return write_run(caller, run_id, "abort", partial(runs.abort, reason=reason, force=force))[0]


def take_over(caller: Caller, run_id: str, reason: str, force: bool = False) -> Run:
    return write_run(caller, run_id, "takeover", partial(ownership.take_over, reason=reason, force=force))[0]


def reassign(caller: Caller, run_id: str, owner: str, reason: str) -> Run:
    return write_run(caller, run_id, "reassign", partial(ownership.reassign, owner=owner, reason=reason))[0]


def edit(caller: Caller, run_id: str, edited: events.RunEdited, seq: int | None = None) -> Run:
    return write_run(caller, run_id, "edit", partial(edits.edit, edited=edited, seq=seq))[0]


def recheck(caller: Caller, run_id: str, seq: int, credentials: dict[str, bool]) -> Run:
    return write_run(caller, run_id, "work", partial(edits.recheck, seq=seq, credentials=credentials))[0]


def request_undo(caller: Caller, run_id: str, reason: str, retry: bool = False, seq: int | None = None) -> Run:
    return write_run(caller, run_id, "undo", partial(undo.request_undo, reason=reason, retry=retry, seq=seq))[0]


# These reach many trees, so they keep out every other writer instead of locking each.


def pause_agent(caller: Caller, name: str, order: PauseOrder) -> Agent:
    def rule(turn: Turn) -> None:
        pauses.pause_agent(turn, access.agent_for(turn.world, caller, name, "pause"), order)

    return write(caller, rule, exclusive=True)[0].world.agent(name)


def resume_agent(caller: Caller, name: str, reason: str, seq: int) -> Agent:
    def rule(turn: Turn) -> None:
        pauses.resume_agent(turn, access.agent_for(turn.world, caller, name, "resume"), reason, seq)

    return write(caller, rule, exclusive=True)[0].world.agent(name)


def pause_all(caller: Caller, order: PauseOrder) -> Portal:
    def rule(turn: Turn) -> None:
        access.require_administrator(turn.world, caller)
        pauses.pause_all(turn, order)

    return write(caller, rule, exclusive=True)[0].world.portal()


def resume_all(caller: Caller, reason: str, seq: int) -> Portal:
    def rule(turn: Turn) -> None:
        access.require_administrator(turn.world, caller)
        pauses.resume_all(turn, reason, seq)

    return write(caller, rule, exclusive=True)[0].world.portal()
