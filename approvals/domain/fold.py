"""state + event -> state. Each stream folds on its own, without reading any other."""

from collections.abc import Callable

from approvals.domain import events
from approvals.domain.approvals.events import fold_approvals
from approvals.domain.approvals.grant_events import fold_grant
from approvals.domain.control.events import fold_control
from approvals.domain.dormancy.events import fold_sleeps
from approvals.domain.evidence.events import fold_erasure
from approvals.domain.records import Agent, Grant, LegalHold, Person, Portal, Run, Token
from approvals.domain.runs.changes import unpause
from approvals.domain.runs.events import fold_lifecycle, opened
from approvals.domain.state import State
from approvals.domain.steps.events import fold_steps
from approvals.domain.team.events import fold_team
from audit.format import Draft

Head = Run | Person | Agent | Token | Portal | Grant | LegalHold
HEADS: dict[str, type[Head]] = {
    "run": Run,
    "person": Person,
    "agent": Agent,
    "token": Token,
    "portal": Portal,
    "grant": Grant,
    "legal_hold": LegalHold,
}
_RUN_FOLDS: tuple[Callable[[State, Run, Draft], None], ...] = (
    fold_lifecycle,
    fold_steps,
    fold_approvals,
    fold_control,
    fold_sleeps,
)


def head_of(state: State, stream: str) -> Head | None:
    """The record that the stream is about."""
    kind, _, name = stream.partition(":")
    head: Head | None = state.find(HEADS[kind], name)
    return head


def latest_seq(state: State, stream: str) -> int:
    head = head_of(state, stream)
    return head.seq if head else 0


def agent_of(state: State, stream: str) -> str:
    """The agent that the stream is about, if any is."""
    head = head_of(state, stream)
    return head.name if isinstance(head, Agent) else getattr(head, "agent", None) or ""


def fold(state: State, entry: Draft) -> None:
    kind, _, name = entry.stream.partition(":")
    if kind == "legal_hold" or isinstance(entry.data, events.RunErased):
        fold_erasure(state, name, entry)
    elif kind == "grant":
        fold_grant(state, name, entry)
    elif kind == "run":
        _fold_run(state, name, entry)
    else:
        fold_team(state, name, entry)


def _fold_run(state: State, name: str, entry: Draft) -> None:
    if entry.seq == 1:
        state.put(opened(name, entry))
    for fold_topic in _RUN_FOLDS:
        fold_topic(state, state.run(name), entry)
    if (run := state.run(name)).pauses and not run.active:
        unpause(state, run)  # no resume would reach it
    run = state.run(name)
    claimable = run.may_act and (run.lost or (run.released and run.unblocked))
    state.change(run, seq=entry.seq, claimable_since=(run.claimable_since or entry.time) if claimable else None)
