"""Keeping the messages in Slack up to date with the requests and escalations that they show."""

from datetime import timedelta

from django.db.models import F, QuerySet
from django.utils import timezone

from approvals import models
from approvals.commands import locks
from approvals.domain.records import Approval

# Slack allows about 50 updates a minute.
_BETWEEN_COUNTS = timedelta(seconds=5)


def update(approval: Approval) -> None:
    """Has its messages in Slack looked at again, although its run has not changed."""
    with locks.writing(exclusive=False):
        watched = models.Delivery.objects.filter(run=approval.run, approval=approval.token, shown_seq__isnull=False)
        watched.update(shown_seq=0)


def behind() -> QuerySet[models.Delivery]:
    """Those in Slack whose run has moved on. One that is being sent may show the old state, so it is left for later."""
    watched = models.Delivery.objects.filter(shown_seq__isnull=False, shown_seq__lt=F("run__seq"))
    return watched.filter(due_at=None, summary__due_at=None)


def queue_updates() -> None:
    """Each message in Slack that may be out of date is due again, and so is the summary that counts it."""
    if not behind().exists():
        return
    with locks.writing(exclusive=False):
        locks.stream("updates")
        now, changed = timezone.now(), set()
        for pk, summary, seq, *statuses in list(
            behind().values_list("id", "summary", "run__seq", "approval__status", "escalation__status")
        ):
            may_change = "pending" in statuses or "open" in statuses
            models.Delivery.objects.filter(id=pk).update(shown_seq=seq if may_change else None)
            changed |= {pk, summary or pk}
        for row in models.Delivery.objects.filter(id__in=changed, due_at=None):
            if row.posted:
                due_at = max(now, row.tried_at + _BETWEEN_COUNTS) if row.is_summary and row.tried_at else now
                models.Delivery.objects.filter(id=row.id).update(state="pending", tries=0, due_at=due_at)
