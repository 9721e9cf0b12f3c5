from datetime import datetime, timedelta

from django.db import models
from django.utils import timezone


class WorkerPulse(models.Model):
    """When a worker last ran a task. There is at most one row."""

    INTERVAL = timedelta(seconds=10)

    seen_at = models.DateTimeField()

    @classmethod
    def last(cls) -> datetime | None:
        return cls.objects.values_list("seen_at", flat=True).first()

    @classmethod
    def is_down(cls, last: datetime | None) -> bool:
        return last is None or timezone.now() - last > 3 * cls.INTERVAL
