"""Working through the outbox. A delivery may be sent twice, under the same id, and no failure drops one."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from django.db import Error
from django.urls import reverse

from approvals import models
from approvals.commands import outages, outbox
from approvals.notify import channels, summaries
from approvals.notify.channels import NotDelivered
from approvals.slack import api as slack
from approvals.slack import messages as slack_messages

logger = logging.getLogger(__name__)

_AT_ONCE = 64
_PATIENCE_SECONDS = channels.TIMEOUT_SECONDS + 2
_LOOK_AGAIN_SECONDS = 0.25
_TAKING_SECONDS = 30  # with the last tries that it starts, well within the task's timeout

Outcomes = queue.SimpleQueue[tuple[models.Delivery, NotDelivered | None]]


def send_due() -> None:
    """Send side by side, and go on taking what falls due, so that a receiver that hangs holds up no other."""
    reverse("admin:index")  # a process's first link imports every page, which must not use up a try's time
    outcomes = Outcomes()
    under_way: dict[tuple[str, int], tuple[models.Delivery, float]] = {}
    look_at = started = time.monotonic()
    while True:
        now = time.monotonic()
        if look_at <= now < started + _TAKING_SECONDS:
            look_at = now + _LOOK_AGAIN_SECONDS
            for delivery in outbox.still_due(outages.without_false_alarms(outbox.take(_AT_ONCE - len(under_way)))):
                _start(delivery, outcomes)
                under_way[delivery.id, delivery.tries] = (delivery, now + _PATIENCE_SECONDS)
        if not under_way:
            return
        for delivery, give_up_at in under_way.values():
            if give_up_at <= now:
                outcomes.put((delivery, NotDelivered("No answer in time.")))
        with suppress(queue.Empty):
            delivery, failure = outcomes.get(timeout=_LOOK_AGAIN_SECONDS)
            if under_way.pop((delivery.id, delivery.tries), None):
                _note(delivery, failure)


def _start(delivery: models.Delivery, outcomes: Outcomes) -> None:
    try:
        send = _prepared(delivery)
    except Error:
        raise
    except Exception:  # one that cannot be put into words must not hold up the others
        outcomes.put((delivery, _our_fault(delivery)))
    else:
        # A daemon, because a receiver that answers a byte at a time can outlast any socket timeout.
        threading.Thread(target=_try, args=(delivery, send, outcomes), daemon=True).start()


def _prepared(delivery: models.Delivery) -> Callable[[], None]:
    """Reads all that its try needs from the database."""
    if delivery.destination.kind == "slack":
        message = slack_messages.of(delivery)
        return lambda: setattr(delivery, "posted", slack.show(message, delivery.posted))
    address = models.Address.objects.filter(id=delivery.destination.id).first()
    return partial(channels.send, delivery, address, summaries.of(delivery) if delivery.is_summary else None)


def _note(delivery: models.Delivery, failure: NotDelivered | None) -> None:
    if failure is None:
        outbox.note_sent(delivery)
    elif isinstance(failure, channels.NoMailServer):
        outbox.note_unsent(delivery, str(failure))
    else:
        outbox.note_failed(
            delivery,
            str(failure).replace("\x00", "")[:500],
            final=failure.final,
            disable=failure.gone,
            wait=failure.wait,
        )


def _try(delivery: models.Delivery, send: Callable[[], None], outcomes: Outcomes) -> None:
    try:
        send()
    except NotDelivered as failure:
        outcomes.put((delivery, failure))
    except Exception:
        outcomes.put((delivery, _our_fault(delivery)))
    else:
        outcomes.put((delivery, None))


def _our_fault(delivery: models.Delivery) -> NotDelivered:
    logger.exception("Could not send the notification %s", delivery.id)
    return NotDelivered("The portal failed to send it. The worker's log says why.")
