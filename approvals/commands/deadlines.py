"""Enforcing deadlines that no command has met. Reading a run applies those and any new pause, so that none is stale."""

import logging

from django.db import OperationalError
from django.db.models import QuerySet
from django.utils import timezone

from approvals import access, models
from approvals.access import Caller
from approvals.commands.write import write
from approvals.domain.context import SYSTEM
from approvals.domain.control import inheritance
from approvals.domain.records import Approval, Run
from approvals.domain.state import State
from approvals.models.store import stored_state
from approvals.selectors.overdue import anyones, late, waited
from audit.statements import Prepared

logger = logging.getLogger(__name__)
MOST_PER_READ = 20


def due(runs: QuerySet[models.Run], limit: int) -> list[str]:
    """Those with a passed deadline, the oldest first, and those that wait for a step that has since moved."""
    now = timezone.now()
    if not _any_due(now):  # as is usual, and a person's runs are slow to ask for
        return []
    return [run_id for found in (late(runs, now), waited(runs)) for (run_id,) in found[:limit]]


def enforce(runs: QuerySet[models.Run], limit: int = MOST_PER_READ) -> int:
    """Enforce the passed deadlines of these runs. Returns how many runs had one."""
    return bring_up_to_date(due(runs, limit))


def enforce_in_tree(run: Run) -> int:
    """`enforce` for the run's tree. Every long-poll asks, and most runs stand alone."""
    now = timezone.now()
    if not (run.ancestors or run.children or run.awaited):
        return bring_up_to_date([run.id] if run.due_at and run.due_at <= now else [])
    return bring_up_to_date([run_id for (run_id,) in (*_late_in_tree(run.root, now), *_waited_in_tree(run.root))])


_any_due = Prepared(lambda now: anyones(now)[:1])
_late_in_tree = Prepared(lambda root, now: late(models.Run.objects.filter(root=root), now)[:MOST_PER_READ])
_waited_in_tree = Prepared(lambda root: waited(models.Run.objects.filter(root=root))[:MOST_PER_READ])


def bring_up_to_date(run_ids: list[str]) -> int:
    """An empty command on each, which meets its deadlines and the pauses above it."""
    for run_id in run_ids:
        try:
            write(Caller(SYSTEM), lambda ctx: None, run_id=run_id)
        except OperationalError:
            raise
        except Exception:
            # One damaged run must not hold up the deadlines of all the others.
            logger.exception("Could not enforce the deadlines of run %s", run_id)
    return len(run_ids)


def read_run(caller: Caller, run_id: str, state: State | None = None) -> tuple[State, Run]:
    """`state` may hold people and agents that were read already. It is not returned if the run had to change."""
    state = state or stored_state()
    run = access.run_for(state, caller, run_id)
    if _update(state, run):
        state = stored_state()
    return state, state.run(run_id)


def read_approval(caller: Caller, token: str) -> tuple[State, Approval]:
    state = stored_state()
    approval = access.approval_for(state, caller, token)
    if _update(state, state.run(approval.run)):
        state = stored_state()
    return state, state.approval(token)


def _update(state: State, run: Run) -> bool:
    """Whether it wrote anything."""
    caught_up = inheritance.is_behind(state, run) and bring_up_to_date([run.id])
    return bool(enforce_in_tree(run) or caught_up)
