"""The report: a CSV row for each governed action, oldest first, read a batch at a time."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from django.db.models import F, Max, Q, QuerySet
from django.db.models.functions import Length

from approvals import access, masking, models
from approvals.access import Caller
from approvals.commands import deadlines, evidence
from approvals.domain import events
from approvals.domain.refusals import Invalid
from approvals.models.plans import unplanned
from approvals.models.store import stored_state
from approvals.selectors import log_filters as filtering
from approvals.selectors import report_rows
from approvals.selectors.log_filters import Filters
from approvals.selectors.log_search import Mark, between
from approvals.selectors.report_rows import Row, stamp, told
from approvals.selectors.stories import stories
from audit.models import Entry
from audit.rows import snapshot

FILTERS = ("from", "to", "agent", "person", "run")
BATCH = 200
_BATCH_CHARACTERS = 2**22
_INCOMPLETE = "INCOMPLETE: the report failed here, and rows are missing."
_MISSING = "No erasure accounts for this. Verify the log."


class _Request(NamedTuple):
    """The entry in which an agent asked to act."""

    time: datetime
    id: int
    type: str
    agent: str
    stream: str
    seq: int

    @property
    def place(self) -> tuple[str, int]:
        return self.stream.removeprefix("run:"), self.seq


def report(caller: Caller, given: Mapping[str, str]) -> Iterator[bytes]:
    """`given` holds any of FILTERS, as typed. A refusal comes before the first line."""
    access.require_reader(stored_state(), caller)
    filters, problems = filtering.read(given)
    for name, problem in problems.items():
        raise Invalid(name, problem)
    deadlines.enforce(models.Run.objects.all())
    evidence.note_report(caller, given)
    return _lines(filters)


def _lines(filters: Filters) -> Iterator[bytes]:
    yield report_rows.BYTE_ORDER_MARK + report_rows.line(Row._fields)
    try:
        last = Entry.objects.aggregate(last=Max("id"))["last"]
        kinds = (events.StepProposed.TYPE, events.StepDeduplicated.TYPE)
        requests = heapq.merge(*(_requests(kind, filters, last) for kind in kinds))
        while batch := list(islice(requests, BATCH)):
            for part in _light_enough(batch):
                with snapshot(), masking.scoped(masking.MaskingScope()):
                    rows = list(_rows(part, filters.person))
                yield from map(report_rows.line, rows)
    except Exception:
        yield report_rows.line([_INCOMPLETE])
        raise


def _requests(kind: str, filters: Filters, last: int) -> Iterator[_Request]:
    tests = Q(id__lte=last, type=kind) & (Q(agent=filters.agent) if filters.agent else Q())
    walk = Q(stream=f"run:{filters.run}") if filters.run else Q(type=kind)
    start, end = (Mark(moment) if moment else None for moment in (filters.since, filters.until))
    while True:
        rest = between(start, end).filter(walk, unplanned(tests)).order_by("time", "id")
        batch = [_Request(*row) for row in rest.values_list(*_Request._fields)[:BATCH]]
        yield from batch
        if len(batch) < BATCH:
            return
        start = Mark(batch[-1].time, batch[-1].id + 1)


def _steps(requests: Sequence[_Request]) -> QuerySet[models.Step]:
    runs, seqs = zip(*(request.place for request in requests), strict=True)
    times = {request.time for request in requests}
    return models.Step.objects.filter(run__in=set(runs), seq__in=set(seqs), proposed_at__in=times)


def _light_enough(batch: list[_Request]) -> Iterator[list[_Request]]:
    """The batch in parts, because a single step may hold megabytes."""
    size = Length("proposal") + Length("steered_args") + Length("result") + Length("error")
    sizes = {(run, seq): characters for run, seq, characters in _steps(batch).values_list("run", "seq", size)}
    part: list[_Request] = []
    weight = 0
    for request in batch:
        if weight > _BATCH_CHARACTERS:
            yield part
            part, weight = [], 0
        part.append(request)
        weight += sizes.get(request.place, 0)
    yield part


def _rows(requests: list[_Request], person: str) -> Iterator[Row]:
    steps = list(_steps(requests).annotate(run_acts_for=F("run__acts_for"), run_is_active=F("run__active")))
    found = {(s.run_id, s.seq): (s, story) for s, story in zip(steps, stories([s.record for s in steps]), strict=True)}
    others = _without_steps([request for request in requests if request.place not in found])
    for request in requests:
        row = Row(stamp(request.time), request.agent, *map(str, request.place))
        if request.place in found:
            step, story = found[request.place]
            if story.incomplete:
                yield row._replace(step=step.key, tool=story.step.tool or "", outcome="missing", detail=_MISSING)
            elif not person or any(say.by == person for say in story.says):
                yield told(row, story, acts_for=step.run_acts_for, run_is_active=step.run_is_active)
        elif erasure := others.get((request.stream, None)):
            detail = f"Erased at {stamp(erasure.time)} by {erasure.actor_name}: {erasure.data['reason']}"
            yield row._replace(outcome="erased", detail=detail)
        elif not (repeat := others.get((request.stream, request.seq))):
            yield row._replace(outcome="missing", detail=_MISSING)
        elif not person:
            key, tool, first_run = (repeat.data[name] for name in ("key", "tool", "first_run"))
            yield row._replace(step=key, tool=tool or "", outcome="duplicate", detail=f"First in the run {first_run}")


def _without_steps(requests: list[_Request]) -> dict[tuple[str, int | None], Entry]:
    """Each erased run's erasure, with no seq, and the requests that another run had made before."""
    if not requests:
        return {}
    entries = Entry.objects.select_related("payload").exclude(payload=None)
    repeats = entries.filter(id__in=[r.id for r in requests if r.type == events.StepDeduplicated.TYPE])
    erased = models.Erasure.objects.filter(run__in={request.place[0] for request in requests})
    ends = Q(pk__in=[])
    for run, seq in erased.values_list("run", "seq"):
        ends |= Q(stream=f"run:{run}", seq=seq)
    return {**{(e.stream, e.seq): e for e in repeats}, **{(e.stream, None): e for e in entries.filter(ends)}}
