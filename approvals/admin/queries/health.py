"""What stands between an escalation and the person that it is for."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Count, Q
from django.utils import timezone

from approvals import models
from approvals.notify.channels import has_mail_server

_STARTED = timezone.now()
_RECENT = timedelta(days=1)


class Health(NamedTuple):
    worker_down: bool
    worker_seen: datetime | None
    failing: int = 0
    unsent: int = 0
    no_mail_server: bool = False


def check(*, administers: bool) -> Health:
    """Only an administrator can mend a delivery or the mail server, so only they are told of those."""
    seen = models.WorkerPulse.last()
    # A worker that starts with the portal gets as long for its first pulse as for any other.
    down = models.WorkerPulse.is_down(seen) and models.WorkerPulse.is_down(_STARTED)
    if not administers:
        return Health(down, seen)
    troubled = (
        models.Delivery.objects.exclude(error="").exclude(state="dropped").filter(tried_at__gt=timezone.now() - _RECENT)
    )
    tests_aside = troubled.exclude(notice__startswith='{"type":"destination.tested"')  # the column is JSON text
    counts = tests_aside.aggregate(
        failing=Count("pk", filter=~Q(state="unsent")), unsent=Count("pk", filter=Q(state="unsent"))
    )
    return Health(down, seen, no_mail_server=not has_mail_server(), **counts)
