"""Background work, run by django-q2. Each kind has a queue of its own, so no slow receiver can delay a deadline."""

from django.utils import timezone
from django_q.brokers import get_broker
from django_q.tasks import async_task

from approvals import models
from approvals.actions import deadlines
from approvals.notify import sending

DEADLINES, DELIVERIES = QUEUES = ("deadlines", "deliveries")
_RUNS_PER_SWEEP = 500


def sweep() -> None:
    """Enforce the deadlines that no request has met."""
    deadlines.note_worker_alive()
    deadlines.enforce(models.Run.objects.all(), _RUNS_PER_SWEEP)


def deliver() -> None:
    sending.send_due()


def enqueue_due() -> None:
    """Deadlines and the outbox are data, so a task that is lost is simply enqueued again."""
    pulse = models.WorkerPulse.last()
    if (
        deadlines.due(models.Run.objects.all(), 1)
        or pulse is None
        or timezone.now() - pulse > models.WorkerPulse.INTERVAL
    ):
        _enqueue("approvals.tasks.sweep", DEADLINES)
    if models.Delivery.objects.filter(due_at__lte=timezone.now()).exists():
        _enqueue("approvals.tasks.deliver", DELIVERIES)


def _enqueue(task: str, queue: str) -> None:
    broker = get_broker(queue)
    if not broker.queue_size():
        async_task(task, broker=broker)
