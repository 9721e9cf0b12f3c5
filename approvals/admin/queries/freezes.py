"""A tree as it was at a freeze, folded from its journals without the steps that the page does not show."""

from typing import NamedTuple

from django.db.models import Q, QuerySet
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
from audit.models import Entry

_MOST_WITH_OPEN_STEPS = 50
_ABOUT_A_STEP = {
    kind
    for kind, event in events.TYPES.items()
    if event.__module__ in (events.StepProposed.__module__, events.ApprovalRequested.__module__)
}


class Frozen(NamedTuple):
    run: Run
    progress: Progress
    ledger: list[tuple[Step, Step | None]]  # each with its undo


class _Subject(Struct):
    key: str | None = None
    token: str | None = None


def at_freeze(run: Run, entry: Entry, steps: QuerySet[models.Step], shown: list[tuple[str, str]]) -> Frozen:
    """`steps` are the tree's that had been proposed by then, and `shown` are the runs and keys of the ledger's."""
    done = steps.filter(Q(done_seq__lte=entry.seq) | ~Q(run=run.id), done_at__lte=entry.time)
    latest = list(done.order_by("-done_at", "-done_seq").values_list("run", "key")[:SHOWN])[::-1]
    maybe_open = steps.exclude(pk__in=done.values("pk")).order_by("run").values_list("run", flat=True).distinct()
    wanted: dict[str, set[str]] = {run_id: set() for run_id in (run.id, *maybe_open[:_MOST_WITH_OPEN_STEPS])}
    for run_id, key in (*shown, *latest):
        wanted.setdefault(run_id, set()).add(key)
    world = World()
    for run_id, keys in wanted.items():
        before = journal.read(f"run:{run_id}").filter(time__lte=entry.time).reverse().values_list("seq", flat=True)
        _fold_into(world, run_id, entry.seq if run_id == run.id else before[0], keys)
    still_open = [s for s in world.known(Step) if s.state in OPEN_STATES and not _will_never_go(world, s)]
    still_open.sort(key=lambda step: (step.proposed_at, step.seq))
    progress = Progress(
        [world.get(Step, *place) for place in latest], done.count(), still_open[:SHOWN], len(still_open)
    )
    ledger = [(world.get(Step, run_id, key), world.find(Step, run_id, UNDO_PREFIX + key)) for run_id, key in shown]
    return Frozen(world.run(run.id), progress, ledger)


def _will_never_go(world: World, step: Step) -> bool:
    return step.state == "ready" and not step.is_undo and world.run(step.run).ending is not None


def _done_and_unwanted(run_id: str, seq: int, shown: set[str]) -> set[str]:
    """A step and its undo are kept or left out together."""
    steps = list(models.Step.objects.filter(run=run_id, seq__lte=seq).values_list("key", "done_seq"))
    earlier = {key for key, at in steps if at is not None and at <= seq} - shown
    wanted = {key.removeprefix(UNDO_PREFIX) for key, _ in steps if key not in earlier}
    return {key for key in earlier if key.removeprefix(UNDO_PREFIX) not in wanted}


def _fold_into(world: World, run_id: str, seq: int, shown: set[str]) -> None:
    """A step that is done leaves nothing in the rest of the state that the page shows."""
    stream, left_out = f"run:{run_id}", _done_and_unwanted(run_id, seq, shown)
    keys = dict(models.Approval.objects.filter(run=run_id).values_list("token", "key"))
    entries = journal.read(stream).filter(seq__lte=seq).exclude(type=events.MemoStored.TYPE).exclude(payload=None)
    columns = ("seq", "time", "type", "actor_kind", "actor_name", "payload__text")
    for position, time, kind, *actor, payload in entries.values_list(*columns).iterator():
        if kind in _ABOUT_A_STEP:
            subject = payload_data(payload, _Subject)
            if keys.get(subject.token, subject.key) in left_out:
                continue
        fold(world, Draft(stream, position, time, kind, Actor(*actor), payload_data(payload, events.TYPES[kind])))
