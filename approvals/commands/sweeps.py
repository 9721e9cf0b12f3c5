"""Telling each run of a pause or a resume from above, a few at a time and each in a write of its own.

Nothing unsafe waits for this: a run catches up by itself at its next command.
"""

from django.db.models import Q, QuerySet

from approvals import models
from approvals.commands import deadlines, locks
from approvals.models.store import descendants, under

RUNS_IN_A_REQUEST = 20


def is_due() -> bool:
    return models.Sweep.objects.exists()


def advance(limit: int) -> None:
    """Up to `limit` runs, for the newest sweeps first."""
    for sweep in models.Sweep.objects.order_by("-id")[:limit]:
        runs = _reached_by(sweep.source).filter(active=True).order_by("-opened_at", "-id")
        if sweep.opened_at:
            runs = runs.filter(Q(opened_at__lt=sweep.opened_at) | Q(opened_at=sweep.opened_at, id__lt=sweep.run_id))
        batch = list(runs.values_list("opened_at", "id")[:limit])
        deadlines.bring_up_to_date([run_id for _, run_id in batch])
        limit -= len(batch)
        with locks.writing(exclusive=False):
            row = models.Sweep.objects.filter(id=sweep.id)
            if limit:
                row.delete()
            else:
                row.update(opened_at=batch[-1][0], run_id=batch[-1][1])
                return


def _reached_by(source: str) -> QuerySet[models.Run]:
    kind, _, name = source.partition(":")
    return (
        descendants(name) if kind == "run" else models.Run.objects.filter(under(name, "pk") if kind == "agent" else Q())
    )
