"""state + event -> state. Each stream folds on its own, without reading any other."""

from collections.abc import Callable

from approvals.contract import events
from approvals.contract.fold import approvals, config, control, erasure, grants, runs, sleeps, steps
from approvals.contract.fold.marks import unpause
from approvals.contract.state import Agent, Grant, LegalHold, Person, Portal, Run, Token
from approvals.contract.world import World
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
_RUN_FOLDS: tuple[Callable[[World, Run, Draft], None], ...] = (
    runs.fold,
    steps.fold,
    approvals.fold,
    control.fold,
    sleeps.fold,
)


def head_of(world: World, stream: str) -> Head | None:
    """The record that the stream is about."""
    kind, _, name = stream.partition(":")
    head: Head | None = world.find(HEADS[kind], name)
    return head


def latest_seq(world: World, stream: str) -> int:
    head = head_of(world, stream)
    return head.seq if head else 0


def agent_of(world: World, stream: str) -> str:
    """The agent that the stream is about, if any is."""
    head = head_of(world, stream)
    return head.name if isinstance(head, Agent) else getattr(head, "agent", None) or ""


def fold(world: World, entry: Draft) -> None:
    kind, _, name = entry.stream.partition(":")
    if kind == "legal_hold" or isinstance(entry.data, events.RunErased):
        erasure.fold(world, name, entry)
    elif kind == "grant":
        grants.fold(world, name, entry)
    elif kind == "run":
        _fold_run(world, name, entry)
    else:
        config.fold(world, name, entry)


def _fold_run(world: World, name: str, entry: Draft) -> None:
    if entry.seq == 1:
        world.put(runs.opened(name, entry))
    for fold_topic in _RUN_FOLDS:
        fold_topic(world, world.run(name), entry)
    if (run := world.run(name)).pauses and not run.active:
        unpause(world, run)  # no resume would reach it
    run = world.run(name)
    claimable = run.may_act and (run.lost or (run.released and run.unblocked))
    world.change(run, seq=entry.seq, claimable_since=(run.claimable_since or entry.time) if claimable else None)
