"""Pausing, inspecting and resuming: a tree of runs, an agent, or everything."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Literal, TypeVar

from django.db import OperationalError
from msgspec.structs import replace

from approvals import access, masking
from approvals.access import Caller
from approvals.actions import sweeps
from approvals.actions.write import write, write_run
from approvals.contract import edits, events, ownership, pauses, runs, undo
from approvals.contract.pauses import PauseOrder
from approvals.contract.state import Agent, Pause, Portal, Run
from approvals.contract.turn import Turn
from approvals.contract.undo import UndoOrder

T = TypeVar("T")
Lifted = tuple[Pause, ...]


def pause(caller: Caller, run_id: str, order: PauseOrder) -> Run:
    return write_run(caller, run_id, "pause", partial(pauses.pause_and_tell, order=order))[0]


def resume(caller: Caller, run_id: str, reason: str, seq: int) -> tuple[Run, Lifted]:
    return write_run(caller, run_id, "resume", partial(pauses.resume_run, reason=reason, seq=seq))


def abort(caller: Caller, run_id: str, reason: str, force: bool = False) -> Run:
    return write_run(caller, run_id, "abort", partial(runs.abort, reason=reason, force=force))[0]


def take_over(caller: Caller, run_id: str, reason: str, force: bool = False) -> Run:
    return write_run(caller, run_id, "takeover", partial(ownership.take_over, reason=reason, force=force))[0]


def reassign(caller: Caller, run_id: str, owner: str, reason: str) -> Run:
    return write_run(caller, run_id, "reassign", partial(ownership.reassign, owner=owner, reason=reason))[0]


def edit(caller: Caller, run_id: str, edited: events.RunEdited, seq: int | None = None) -> Run:
    def rule(turn: Turn, run: Run) -> None:
        plan, context = masking.restored([edited.plan, edited.context], [run.plan, run.context])
        edits.edit(turn, run, replace(edited, plan=plan, context=context), seq)

    return write_run(caller, run_id, "edit", rule)[0]


def recheck(caller: Caller, run_id: str, seq: int, credentials: dict[str, bool]) -> Run:
    return write_run(caller, run_id, "work", partial(edits.recheck, seq=seq, credentials=credentials))[0]


def request_undo(caller: Caller, run_id: str, order: UndoOrder) -> Run:
    def rule(turn: Turn, run: Run) -> None:
        undo.request_undo(turn, run, order, partial(access.may_resume, turn.world, caller))

    return write_run(caller, run_id, "undo", rule)[0]


def pause_agents(caller: Caller, name: str | None, order: PauseOrder) -> Agent | Portal:
    """Pause one agent or, with no name, all of them."""
    return _switch(caller, name, "pause", partial(pauses.pause_agents, order=order))[0]


def resume_agents(caller: Caller, name: str | None, reason: str, seq: int) -> tuple[Agent | Portal, Lifted]:
    return _switch(caller, name, "resume", partial(pauses.resume_agents, reason=reason, seq=seq))


def _switch(
    caller: Caller, name: str | None, act: Literal["pause", "resume"], rule: Callable[[Turn, Agent | Portal], T]
) -> tuple[Agent | Portal, T]:
    """It keeps out every other writer, so that no grant can race it, and so it writes to no run itself."""
    turn, answer = write(
        caller, lambda turn: rule(turn, access.agents_for(turn.world, caller, name, act)), exclusive=True
    )
    with suppress(OperationalError):  # it has taken effect, and the worker does the rest
        sweeps.advance(sweeps.RUNS_IN_A_REQUEST)
    return turn.world.agent(name) if name else turn.world.portal(), answer
