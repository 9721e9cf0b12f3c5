"""What stands between an escalation and the person that it is for."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.conf import settings
from django.utils import timezone

from approvals import models

_STARTED = timezone.now()
_RECENT = timedelta(days=1)


class Health(NamedTuple):
    worker_down: bool
    worker_seen: datetime | None
    failing: int
    mail_to_console: bool


def check(*, administers: bool) -> Health:
    """Only an administrator can mend a delivery or the mail server, so only they are told of those."""
    seen = models.WorkerPulse.last()
    # A worker that starts with the portal gets as long for its first pulse as for any other.
    down = models.WorkerPulse.is_down(seen) and models.WorkerPulse.is_down(_STARTED)
    if not administers:
        return Health(down, seen, failing=0, mail_to_console=False)
    troubled = models.Delivery.objects.exclude(error="").filter(tried_at__gt=timezone.now() - _RECENT)
    tests_aside = troubled.exclude(notice__startswith='{"type":"destination.tested"')  # the column is JSON text
    return Health(down, seen, tests_aside.count(), settings.EMAIL_BACKEND.endswith(".console.EmailBackend"))
