"""The runs that no command has brought up to date."""

from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet

from approvals import models


def late(runs: QuerySet[models.Run], now: datetime) -> QuerySet[models.Run, tuple[str]]:
    """Those with a passed deadline, the oldest first."""
    return runs.filter(due_at__lte=now).order_by("due_at").values_list("id")


def waited(runs: QuerySet[models.Run]) -> QuerySet[models.Run, tuple[str]]:
    """Those that wait for another run's step, which has since moved."""
    unmoved = models.Step.objects.filter(run=OuterRef("first_run"), key=OuterRef("key"), state=OuterRef("state"))
    moved = models.OnceWait.objects.filter(~Exists(unmoved.filter(Q(run__active=True) | Q(state="unknown"))))
    return runs.filter(id__in=moved.values("run")).values_list("id")


def anyones(now: datetime) -> QuerySet[models.Run, tuple[str]]:
    return late(models.Run.objects.all(), now).order_by().union(waited(models.Run.objects.all()), all=True)
