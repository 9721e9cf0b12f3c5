"""Sending checkpoints off the machine. That is not journalled, or each one sent would call for the next."""

from datetime import timedelta

from django.utils import timezone

from approvals.commands import locks, outbox
from approvals.domain.records import PORTAL_STREAM
from approvals.models.bookkeeping import Notice
from approvals.models.store import stored_state
from audit import keys
from audit.models import Checkpoint, SentCheckpoint


def is_due() -> bool:
    """At once for a new destination, and otherwise each `checkpoint_every` in which the log has grown."""
    settings = stored_state().portal().audit
    if not settings.notify:
        return False
    sent = SentCheckpoint.objects.first()
    if sent is None or any(destination.id not in sent.deliveries for destination in settings.notify):
        return True
    waited = abs(timezone.now() - sent.queued_at) >= timedelta(seconds=settings.checkpoint_every)
    return waited and (latest := Checkpoint.latest()) is not None and latest.size != sent.size


def send_if_due() -> None:
    if not is_due():
        return
    with locks.writing(exclusive=False):
        locks.stream(PORTAL_STREAM)
        if not is_due() or (latest := Checkpoint.latest()) is None:
            return
        notice = Notice(type="log.checkpointed", time=timezone.now(), checkpoint=latest.text, verifier_key=keys.first())
        deliveries = outbox.queue(notice, stored_state().portal().audit.notify)
        SentCheckpoint(id=1, size=latest.size, queued_at=notice.time, deliveries=deliveries).save()
