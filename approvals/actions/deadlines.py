"""Enforcing deadlines that no command has met."""

import logging

from django.db import OperationalError
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from approvals import models
from approvals.access import Caller
from approvals.actions.write import write
from approvals.contract.turn import SYSTEM

logger = logging.getLogger(__name__)
MOST_PER_READ = 20


def due(runs: QuerySet[models.Run], limit: int) -> list[str]:
    """Those with a passed deadline, the oldest first, and those that wait for a step that has since moved."""
    late = runs.filter(due_at__lte=timezone.now()).order_by("due_at")
    unmoved = models.Step.objects.filter(run=OuterRef("first_run"), key=OuterRef("key"), state=OuterRef("state"))
    moved = models.OnceWait.objects.filter(~Exists(unmoved.filter(Q(run__active=True) | Q(state="unknown"))))
    waited = runs.filter(id__in=moved.values("run"))
    return [run_id for found in (late, waited) for run_id in found.values_list("id", flat=True)[:limit]]


def enforce(runs: QuerySet[models.Run], limit: int = MOST_PER_READ) -> int:
    """Enforce the passed deadlines of these runs. Returns how many runs had one."""
    run_ids = due(runs, limit)
    for run_id in run_ids:
        try:
            write(Caller(SYSTEM), lambda turn: None, run_id=run_id)
        except OperationalError:
            raise
        except Exception:
            # One damaged run must not hold up the deadlines of all the others.
            logger.exception("Could not enforce the deadlines of run %s", run_id)
    return len(run_ids)


def note_worker_alive() -> None:
    models.WorkerPulse.objects.bulk_create(
        [models.WorkerPulse(id=1, seen_at=timezone.now())],
        update_conflicts=True,
        update_fields=["seen_at"],
        unique_fields=["id"],
    )
