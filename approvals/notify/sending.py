"""Working through the outbox. A delivery may be sent twice, under the same id, and is never dropped unsent."""

import logging
import queue
import threading
import time

from approvals import models
from approvals.actions import outbox
from approvals.notify import channels
from approvals.notify.channels import NotDelivered

logger = logging.getLogger(__name__)

_AT_ONCE = 32
_PATIENCE_SECONDS = channels.TIMEOUT_SECONDS + 2

Outcomes = queue.SimpleQueue[tuple[str, NotDelivered | None]]


def send_due() -> None:
    """Send side by side, so that a receiver that hangs holds up none of the others."""
    unfinished = {delivery.id: delivery for delivery in outbox.take(_AT_ONCE)}
    addresses = models.Address.objects.in_bulk([delivery.destination.id for delivery in unfinished.values()])
    outcomes = Outcomes()
    for delivery in unfinished.values():
        # A daemon, because a receiver that answers a byte at a time can outlast any socket timeout.
        address = addresses.get(delivery.destination.id)
        threading.Thread(target=_try, args=(delivery, address, outcomes), daemon=True).start()
    give_up_at = time.monotonic() + _PATIENCE_SECONDS
    while unfinished:
        try:
            delivery_id, failure = outcomes.get(timeout=max(0, give_up_at - time.monotonic()))
        except queue.Empty:
            delivery_id, failure = next(iter(unfinished)), NotDelivered("No answer in time.")
        finished = unfinished.pop(delivery_id, None)
        if finished and failure:
            outbox.note_failed(
                finished, str(failure).replace("\x00", "")[:500], final=failure.final, disable=failure.gone
            )
        elif finished:
            outbox.note_sent(finished)


def _try(delivery: models.Delivery, address: models.Address | None, outcomes: Outcomes) -> None:
    try:
        channels.send(delivery, address)
    except NotDelivered as failure:
        outcomes.put((delivery.id, failure))
    except Exception as error:
        logger.exception("Could not send the notification %s", delivery.id)
        outcomes.put((delivery.id, NotDelivered(f"The portal failed: {type(error).__name__}.")))
    else:
        outcomes.put((delivery.id, None))
