"""Requests, doubts and escalations, each with what its row shows beside it."""

from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from approvals import models
from approvals.domain.approvals import escalations
from approvals.domain.approvals.records import ABOUT_A_STEP
from approvals.domain.context import SYSTEM, CommandContext
from approvals.domain.records import Approval, Escalation, Run, Step
from approvals.domain.state import State
from approvals.models.store import as_records
from approvals.selectors.abridged import abridged, steps_at
from approvals.selectors.ballots import Ballot
from approvals.selectors.preloading import state_around, state_of_runs


class Request(NamedTuple):
    approval: Approval
    run: Run
    step: Step
    told_next: list[str]
    ballot: Ballot


def as_rows(*lists: QuerySet[Any], any_grant: bool = True) -> list[list[Any]]:
    """What stands beside the rows is read once for all the lists. A row that was erased meanwhile is left out.

    An approval becomes a `Request`. A step comes with its run, and an escalation with its run and its step or None.
    """
    loaded = [as_records(rows) if rows.model is models.Escalation else abridged(rows) for rows in lists]
    records = [record for rows in loaded for record in rows]
    approvals, run_ids = [one for one in records if isinstance(one, Approval)], {one.run for one in records}
    steps = steps_at(map(_step_beside, records))
    if approvals:
        named = [name for approval in approvals for name in approval.named_approvers]
        state = state_around(run_ids, named, [grant for step in steps.values() for grant in step.grants], any_grant)
    else:
        state = state_of_runs(run_ids)
    for step in steps.values():
        state.put(step)
    runs, now = {run.id: run for run in state.known(Run)}, timezone.now()

    def row(record: Approval | Step | Escalation) -> Any:
        run, step = runs[record.run], steps.get(_step_beside(record))
        if isinstance(record, Approval):
            return Request(record, run, state.step_of(record), told_next(state, record), Ballot.of(state, record, now))
        return (record, run) if isinstance(record, Step) else (record, run, step)

    return [[row(record) for record in rows if record.run in runs] for rows in loaded]


def _step_beside(record: Approval | Step | Escalation) -> tuple[str, str]:
    if isinstance(record, Escalation):
        return record.run, record.subject if record.kind in ABOUT_A_STEP else ""
    return record.run, record.key if isinstance(record, Approval) else ""


def in_order(tokens: list[str]) -> list[Request]:
    [requests] = as_rows(models.Approval.objects.filter(token__in=tokens))
    found = {one.approval.token: one for one in requests}
    return [found[token] for token in tokens if token in found]


def told_next(state: State, approval: Approval) -> list[str]:
    if approval.status != "pending" or approval.escalates_at is None:
        return []
    levels = escalations.ladder(CommandContext(state, SYSTEM, timezone.now()), approval)
    level = escalations.next_level(levels, approval.escalation_level)
    return levels[level - 1] if level else []
