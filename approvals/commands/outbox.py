"""Filling the outbox, in the transaction of the event that calls for it, and keeping its books."""

import logging
import random
import uuid
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.db.models import F, Q
from django.utils import timezone
from msgspec.structs import replace

from approvals import access, models
from approvals.access import Caller
from approvals.commands import bursts, copies, locks, notices, relevance
from approvals.domain.context import CommandContext
from approvals.domain.records import Destination, Person
from approvals.domain.refusals import NotFound
from approvals.domain.state import State
from approvals.models.bookkeeping import Notice
from approvals.models.store import as_records, stored_state
from audit import statements

logger = logging.getLogger(__name__)

# A try ends sooner than this. If its worker dies, the delivery is due again when the lease is over.
LEASE = timedelta(seconds=20)
BACKOFF = [timedelta(seconds=seconds) for seconds in (2, 10, 30, 120, 600, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600)]


def fill(ctx: CommandContext) -> None:
    deliveries = [
        {**_delivery(destination, notice), **_pacing(ctx.state, destination, notice)}
        for notice, destinations in notices.called_for(ctx)
        for destination in {one.id: one for one in destinations}.values()
    ]
    statements.insert(models.Delivery, deliveries)


def queue(notice: Notice, destinations: Iterable[Destination]) -> dict[str, str]:
    """For a notice about no run. Returns each delivery's id by its destination's."""
    deliveries = {destination.id: _delivery(destination, notice) for destination in destinations}
    statements.insert(models.Delivery, list(deliveries.values()))
    return {destination_id: delivery["id"] for destination_id, delivery in deliveries.items()}


def _delivery(destination: Destination, notice: Notice) -> dict[str, Any]:
    return {
        "id": uuid.uuid4().hex,
        "run_id": notice.run,
        "destination": destination,
        "type": notice.type,
        "notice": _as_allowed(notice, destination),
        "created_at": notice.time,
        "due_at": notice.time,
    }


def _pacing(state: State, destination: Destination, notice: Notice) -> dict[str, Any]:
    """A webhook is read by a program, which gets every notice at once."""
    holders = [name for name in notice.people if destination in state.get(Person, name).all_destinations]
    agents = state.agents_above(state.run(notice.run)) if notice.run else []
    is_shared = len(holders) != 1 or any(one.id == destination.id for a in agents for one in a.settings.notify)
    return {
        "approval_id": notice.approval,
        "escalation_id": notice.escalation,
        "person": None if is_shared else holders[0],
        "burst": None if destination.kind == "webhook" else bursts.name(destination, notice.kind),
        "shown_seq": 0 if destination.kind == "slack" else None,
    }


def _as_allowed(notice: Notice, destination: Destination) -> Notice:
    return notice if destination.arguments else replace(notice, args=None, args_left_out=None, question=None)


def destinations_by_holder() -> list[tuple[str, tuple[Destination, ...]]]:
    people = [(person.username, person.all_destinations) for person in as_records(models.Person.objects.all())]
    agents = [(agent.name, agent.settings.notify) for agent in as_records(models.Agent.objects.all())]
    return [*people, *agents, ("the audit log", stored_state().portal().audit.notify)]


def configured_destinations() -> dict[str, Destination]:
    return {destination.id: destination for _, held in destinations_by_holder() for destination in held}


def send_test(caller: Caller, destination_id: str) -> models.Delivery:
    """It goes the way of every notification, through the worker. One that arrives enables a disabled webhook."""
    access.require_administrator(stored_state(), caller)
    destination = configured_destinations().get(destination_id)
    if destination is None:
        raise NotFound("destination")
    notice = Notice(type="destination.tested", time=timezone.now(), people=(caller.name,))
    return models.Delivery.objects.create(**_delivery(destination, notice))


def send_again(caller: Caller, delivery_id: str) -> bool:
    """Try a delivery now, with all its retries. False if it has arrived, or was dropped."""
    access.require_administrator(stored_state(), caller)
    unsent = models.Delivery.objects.filter(id=delivery_id).filter(state__in=("pending", "failed", "unsent"))
    return bool(unsent.update(state="pending", tries=0, due_at=timezone.now()))


def is_due() -> bool:
    return models.Delivery.objects.filter(due_at__lte=timezone.now()).exists() or copies.behind().exists()


def take(limit: int) -> list[models.Delivery]:
    """Lease the deliveries that are due, so that no other worker sends them meanwhile."""
    bursts.release_due()
    copies.queue_updates()
    now = timezone.now()
    with locks.writing(exclusive=False):
        due = models.Delivery.objects.select_for_update(skip_locked=True).filter(due_at__lte=now)
        released = due.filter(Q(burst=None) | Q(released_at__isnull=False))
        taken = list(released.order_by("tries", "due_at")[:limit])
        leased = models.Delivery.objects.filter(id__in=[delivery.id for delivery in taken])
        leased.update(due_at=now + LEASE, tried_at=now, tries=F("tries") + 1)
    for delivery in taken:
        delivery.tries += 1
    return taken


def still_due(taken: list[models.Delivery]) -> list[models.Delivery]:
    """Those whose news and destination stand at this moment, with no more in them than is allowed now."""
    due = []
    for delivery in taken:
        try:
            delivery.destination = relevance.destination_now(delivery)
            delivery.notice = _as_allowed(delivery.notice, delivery.destination)
        except relevance.OutOfDate as why:
            bare = replace(delivery.notice, args=None, question=None)
            models.Delivery.objects.filter(id=delivery.id).update(
                state="dropped", due_at=None, error=str(why), notice=bare
            )
        else:
            due.append(delivery)
    return due


def note_sent(delivery: models.Delivery) -> None:
    models.Delivery.objects.filter(id=delivery.id).update(state="sent", due_at=None, error="", posted=delivery.posted)
    models.Address.objects.filter(id=delivery.destination.id).exclude(disabled_at=None).update(disabled_at=None)


def note_unsent(delivery: models.Delivery, why: str) -> None:
    models.Delivery.objects.filter(id=delivery.id).update(state="unsent", due_at=None, error=why)


def note_failed(delivery: models.Delivery, error: str, *, final: bool, disable: bool, wait: timedelta) -> None:
    """`wait` is what the receiver asked for."""
    gives_up = final or disable or delivery.tries > len(BACKOFF) or delivery.notice.type == "destination.tested"
    # Spread out, so that what one outage held up does not all come back at once.
    pause = BACKOFF[min(delivery.tries, len(BACKOFF)) - 1] * random.uniform(0.8, 1.2)
    due_at = None if gives_up else timezone.now() + max(pause, min(wait, BACKOFF[-1]) * random.uniform(1, 1.1))
    pending = models.Delivery.objects.filter(id=delivery.id, state="pending")
    pending.update(state="failed" if gives_up else "pending", due_at=due_at, error=error)
    if disable:
        models.Address.objects.filter(id=delivery.destination.id).update(disabled_at=timezone.now())
    logger.warning("Could not notify %s%s: %s", delivery.destination.label, "" if gives_up else " yet", error)
