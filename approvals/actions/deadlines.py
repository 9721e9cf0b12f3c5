"""Enforcing deadlines that no command has met."""

import logging

from django.db import OperationalError
from django.db.models import QuerySet
from django.utils import timezone

from approvals import models
from approvals.access import Caller
from approvals.actions.write import write
from approvals.contract.turn import SYSTEM

logger = logging.getLogger(__name__)
MOST_PER_READ = 20


def enforce(runs: QuerySet[models.Run], limit: int = MOST_PER_READ) -> int:
    """Enforce the passed deadlines of these runs, the oldest first. Returns how many runs had one."""
    due = runs.filter(due_at__lte=timezone.now()).order_by("due_at").values_list("id", flat=True)[:limit]
    run_ids = list(due)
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
