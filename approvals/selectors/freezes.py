"""A tree as it was at a freeze, folded from its journals without the steps that the page does not show."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from msgspec import Struct
from msgspec.structs import replace

from approvals import models
from approvals.domain import events
from approvals.domain.fold import fold
from approvals.domain.records import Run, Step
from approvals.domain.state import State
from approvals.domain.steps.records import OPEN_STATES, UNDO_PREFIX
from approvals.selectors.abridged import LEFT_OUT, LONGEST
from approvals.selectors.progress import SHOWN, Progress
from audit import journal
from audit.format import Actor, Draft, payload_data
from audit.models import Entry

_MOST_WITH_OPEN_STEPS = 50
_ENTRIES_AT_ONCE, _MOST_SPANS, _NEAR = 4, 100, 50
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
    state = State()
    for run_id, keys in wanted.items():
        before = journal.read(f"run:{run_id}").filter(time__lte=entry.time).reverse().values_list("seq", flat=True)
        _fold_into(state, run_id, entry.seq if run_id == run.id else before[0], keys)
        if run_id != run.id:  # of which only the steps are shown
            below = state.run(run_id)
            state.change(
                below, declared=replace(below.declared, input=None), plan=[], context={}, next=None, result=None
            )
    still_open = [s for s in state.known(Step) if s.state in OPEN_STATES and not _will_never_go(state, s)]
    still_open.sort(key=lambda step: (step.proposed_at, step.seq))
    progress = Progress(
        [state.get(Step, *place) for place in latest], done.count(), still_open[:SHOWN], len(still_open)
    )
    ledger = [(state.get(Step, run_id, key), state.find(Step, run_id, UNDO_PREFIX + key)) for run_id, key in shown]
    return Frozen(state.run(run.id), progress, ledger)


def _will_never_go(state: State, step: Step) -> bool:
    return step.state == "ready" and not step.is_undo and state.run(step.run).ending is not None


def _wanted(run_id: str, seq: int, shown: set[str]) -> dict[str, tuple[int, int]]:
    """The steps that are shown or were not yet done, with their undos, and the entries between which each was open."""
    steps = models.Step.objects.filter(run=run_id, seq__lte=seq)
    still_open = steps.exclude(done_seq__lte=seq)
    keys = {key.removeprefix(UNDO_PREFIX) for key in (*shown, *still_open.values_list("key", flat=True))}
    found = steps.values_list("key", "seq", "done_seq")
    return {key: (first, min(last or seq, seq)) for key, first, last in found if key.removeprefix(UNDO_PREFIX) in keys}


def _fold_into(state: State, run_id: str, seq: int, shown: set[str]) -> None:
    """A step that is done leaves nothing in the rest of the state that the page shows."""
    stream, wanted = f"run:{run_id}", _wanted(run_id, seq, shown)
    keys = dict(models.Approval.objects.filter(run=run_id).values_list("token", "key"))
    about_wanted = Q(pk__in=[])
    for first, last in _joined(wanted.values()):
        about_wanted |= Q(seq__range=(first, last))
    entries = journal.read(stream).filter(~Q(type__in=_ABOUT_A_STEP) | about_wanted, seq__lte=seq)
    entries = entries.exclude(type=events.MemoStored.TYPE).exclude(payload=None)
    columns = ("seq", "time", "type", "actor_kind", "actor_name", "payload__text")
    for position, time, kind, *actor, payload in entries.values_list(*columns).iterator(_ENTRIES_AT_ONCE):
        if kind in _ABOUT_A_STEP:
            subject = payload_data(payload, _Subject)
            if keys.get(subject.token, subject.key) not in wanted:
                continue
        event = payload_data(payload, events.TYPES[kind])
        fold(
            state,
            Draft(stream, position, time, kind, Actor(*actor), event if len(payload) < LONGEST else _light(event)),
        )


def _joined(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """Those that are near each other as one, so that a query has few."""
    joined: list[tuple[int, int]] = []
    for first, last in sorted(spans):
        if joined and (first <= joined[-1][1] + _NEAR or len(joined) == _MOST_SPANS):
            joined[-1] = joined[-1][0], max(last, joined[-1][1])
        else:
            joined.append((first, last))
    return joined


def _light(event: Any) -> Any:
    """A large event without what the page would only list in brief."""
    match event:
        case events.StepProposed(proposal=proposal) if proposal.args:
            return replace(event, proposal=replace(proposal, args=LEFT_OUT))
        case events.StepReported() | events.StepSettled():
            undo = getattr(event, "undo", None)
            bare = {"error": None, "undo": undo and replace(undo, args=LEFT_OUT)} if hasattr(event, "undo") else {}
            return replace(event, result=None, **bare)
        case events.ApprovalSteered(args=args) if args:
            return replace(event, args=LEFT_OUT)
        case events.SleepRequested():
            return replace(event, notes=None)
        case events.SignalReceived():
            return replace(event, data=None)
    return event
