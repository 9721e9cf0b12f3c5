"""A run as it was at a freeze, folded from its journal without the steps that the page does not show."""

from collections.abc import Collection
from typing import NamedTuple

from msgspec import Struct

from approvals import models
from approvals.admin.queries.progress import SHOWN, Progress
from approvals.contract import events
from approvals.contract.fold import fold
from approvals.contract.state import Run, Step
from approvals.contract.state.steps import OPEN_STATES, UNDO_PREFIX
from approvals.contract.world import World
from audit import journal
from audit.format import Actor, Draft, payload_data

_ABOUT_A_STEP = {
    kind
    for kind, event in events.TYPES.items()
    if event.__module__ in (events.StepProposed.__module__, events.ApprovalRequested.__module__)
}


class Frozen(NamedTuple):
    world: World
    progress: Progress


class _Subject(Struct):
    key: str | None = None
    token: str | None = None


def at_freeze(run: Run, seq: int, shown: Collection[str]) -> Frozen:
    """The world has the steps `shown`, the last that were done and all that were not, each with its undo."""
    steps = list(models.Step.objects.filter(run=run.id, seq__lte=seq).values_list("key", "done_seq"))
    done = [key for _, key in sorted((at, key) for key, at in steps if at is not None and at <= seq)]
    earlier = set(done[:-SHOWN]).difference(shown)
    wanted = {key.removeprefix(UNDO_PREFIX) for key, _ in steps if key not in earlier}
    world = _folded(run, seq, {key for key in earlier if key.removeprefix(UNDO_PREFIX) not in wanted})
    still_open = sorted((step for step in world.known(Step) if step.state in OPEN_STATES), key=lambda step: step.seq)
    latest = [world.get(Step, run.id, key) for key in done[-SHOWN:]]
    return Frozen(world, Progress(latest, len(done), still_open[:SHOWN], len(still_open)))


def _folded(run: Run, seq: int, left_out: set[str]) -> World:
    """A step that is done leaves nothing in the rest of the state that the page shows."""
    world, keys = World(), dict(models.Approval.objects.filter(run=run.id).values_list("token", "key"))
    entries = journal.read(run.stream).filter(seq__lte=seq).exclude(type=events.MemoStored.TYPE).exclude(payload=None)
    columns = ("seq", "time", "type", "actor_kind", "actor_name", "payload__text")
    for position, time, kind, *actor, payload in entries.values_list(*columns).iterator():
        if kind in _ABOUT_A_STEP:
            subject = payload_data(payload, _Subject)
            if keys.get(subject.token, subject.key) in left_out:
                continue
        fold(world, Draft(run.stream, position, time, kind, Actor(*actor), payload_data(payload, events.TYPES[kind])))
    return world
