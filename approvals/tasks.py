"""Background work, run by django-q2. What may be slow has a queue of its own, so that it delays no deadline."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import Error, connections
from django.utils import timezone
from django_q.brokers import get_broker
from django_q.tasks import async_task

from approvals import models
from approvals.commands import checkpoints, deadlines, erasure, outages, outbox, sweeps, verification
from approvals.notify import sending
from audit import keys, sealing

logger = logging.getLogger(__name__)

DEADLINES, DELIVERIES = QUEUES = ("deadlines", "deliveries")
_RUNS_PER_SWEEP = 500
_SEALING_SECONDS = 0.5  # it shares the deadlines' queue, so a backlog is sealed in short turns


@contextmanager
def unless_outage() -> Iterator[None]:
    """What an outage cuts short is still due afterwards, so it is no failure."""
    try:
        yield
    except Error as error:
        if not outages.is_outage(error):
            raise
        logger.warning("The worker lost the database, and will reconnect: %s", error)
        connections.close_all()


@unless_outage()
def sweep() -> None:
    """Enforce the deadlines that no request has met, and tell runs of the pauses that they have not met."""
    outages.note_worker_alive()
    sweeps.advance(_RUNS_PER_SWEEP)
    deadlines.enforce(models.Run.objects.all(), _RUNS_PER_SWEEP)


@unless_outage()
def deliver() -> None:
    outages.note_if_back()
    sending.send_due()


@unless_outage()
def seal() -> None:
    try:
        sealing.seal(_SEALING_SECONDS)
    except keys.CannotSign as error:
        if verification.request_unless_known():
            logger.error("Could not seal the log: %s", error)
    else:
        checkpoints.send_if_due()


@unless_outage()
def erase_expired() -> None:
    erasure.erase_expired()


def enqueue_due() -> None:
    """Deadlines and the outbox are data, so a task that is lost is simply enqueued again."""
    pulse = models.WorkerPulse.last()
    if (
        deadlines.due(models.Run.objects.all(), 1)
        or sweeps.is_due()
        or pulse is None
        or timezone.now() - pulse > models.WorkerPulse.INTERVAL
    ):
        _enqueue("approvals.tasks.sweep", DEADLINES)
    if outbox.is_due():
        _enqueue("approvals.tasks.deliver", DELIVERIES)


def enqueue_sealing() -> None:
    if sealing.is_due() or checkpoints.is_due():
        _enqueue("approvals.tasks.seal", DEADLINES, behind=1)


def enqueue_erasure() -> None:
    if erasure.is_due():
        _enqueue("approvals.tasks.erase_expired", DELIVERIES, behind=1)


def _enqueue(task: str, queue: str, behind: int = 0) -> None:
    """`behind` is how many may wait already, so that a frequent task cannot keep a rarer one out."""
    broker = get_broker(queue)
    if broker.queue_size() <= behind:
        async_task(task, broker=broker)
