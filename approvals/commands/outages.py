"""Telling an outage from a fault, and sparing people the false alarms that follow one.

The portal cannot tell an agent that died during an outage from one that could not get through, so it doubts both.
Only the notification waits, for as long as a live agent needs to be heard again.
"""

from datetime import datetime, timedelta

from django.core.cache import cache
from django.db import Error, InterfaceError, OperationalError
from django.utils import timezone

from approvals import models

GRACE = timedelta(seconds=30)
_BACK_AT = "portal-back-at"
_REMEMBERED_SECONDS = 3600
_ABOUT_SILENCE = ("lost", "unclaimed", "unknown_outcome")
# A standby that is not promoted yet, and an operator's idle_in_transaction_session_timeout or transaction_timeout.
_PASSING_STATES = ("25006", "25P03", "25P04")


def is_outage(error: BaseException | None) -> bool:
    """Whether the database is away or full, so that the same request may succeed later."""
    if isinstance(error, OperationalError | InterfaceError):
        return True
    return isinstance(error, Error) and getattr(error.__cause__, "sqlstate", None) in _PASSING_STATES


def note_if_back() -> None:
    """A gap in the worker's pulse is all that shows an outage."""
    last = models.WorkerPulse.last()
    if last and models.WorkerPulse.is_down(last):
        cache.set(_BACK_AT, timezone.now(), _REMEMBERED_SECONDS)


def note_worker_alive() -> None:
    note_if_back()
    models.WorkerPulse.objects.bulk_create(
        [models.WorkerPulse(id=1, seen_at=timezone.now())],
        update_conflicts=True,
        update_fields=["seen_at"],
        unique_fields=["id"],
    )


def without_false_alarms(taken: list[models.Delivery]) -> list[models.Delivery]:
    """Those to send now. Of the others, each is put off until the grace is over, or dropped if its cause is."""
    if not any(delivery.notice.kind in _ABOUT_SILENCE for delivery in taken):
        return taken
    back_at = cache.get(_BACK_AT)
    return [delivery for delivery in taken if not (back_at and _withhold(delivery, back_at + GRACE))]


def _withhold(delivery: models.Delivery, until: datetime) -> bool:
    if delivery.notice.kind not in _ABOUT_SILENCE or delivery.notice.time >= until or delivery.tries > 1:
        return False
    row = models.Delivery.objects.filter(id=delivery.id)
    if models.Escalation.objects.filter(id=delivery.notice.escalation or "", status="resolved").exists():
        row.delete()
    elif timezone.now() < until:
        row.update(due_at=until, tries=0, tried_at=None)
    else:
        return False
    return True
