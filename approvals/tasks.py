"""Background work, run by the django-q2 cluster."""

from django.utils import timezone
from django_q.models import OrmQ, Schedule
from django_q.tasks import async_task

from approvals import models
from approvals.actions import deadlines

SWEEP = "approvals.tasks.sweep"
_RUNS_PER_SWEEP = 500


def sweep() -> int:
    """Enforce the deadlines that no request has met."""
    return deadlines.enforce(models.Run.objects.all(), _RUNS_PER_SWEEP)


def sweep_if_due() -> None:
    """django-q2's scheduler is too coarse for deadlines, so the web processes call this often."""
    now = timezone.now()
    if models.Run.objects.filter(due_at__lte=now).exists() and not OrmQ.objects.filter(lock__lte=now).exists():
        async_task(SWEEP)


def schedule() -> None:
    """The safety net, for when no web process is running."""
    Schedule.objects.get_or_create(
        name=SWEEP, defaults={"func": SWEEP, "schedule_type": Schedule.MINUTES, "minutes": 1}
    )
