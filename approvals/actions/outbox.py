"""Filling the outbox, in the transaction of the event that calls for it, and keeping its books."""

import logging
import uuid
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.db.models import F
from django.utils import timezone
from msgspec.structs import replace

from approvals import access, models
from approvals.access import Caller
from approvals.actions import locks
from approvals.contract import events
from approvals.contract.refusals import NotFound
from approvals.contract.state import Approval, Destination, Escalation, Run
from approvals.contract.state.escalations import ABOUT_A_STEP
from approvals.contract.turn import Turn
from approvals.models.outbox import Notice
from approvals.models.store import records, stored_world
from audit import statements

logger = logging.getLogger(__name__)

# A try ends sooner than this. If its worker dies, the delivery is due again when the lease is over.
LEASE = timedelta(seconds=15)
BACKOFF = [timedelta(seconds=seconds) for seconds in (2, 10, 30, 120, 600, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600)]


def fill(turn: Turn) -> None:
    deliveries = []
    for draft in turn.drafts:
        if isinstance(event := draft.data, events.NotificationQueued):
            notice = _notice(turn, turn.world.run(draft.stream.removeprefix("run:")), event)
            deliveries += [_delivery(destination, notice) for destination in event.destinations]
        elif isinstance(event, events.NotificationSkipped):
            logger.warning("Nobody to notify of the %s %s in %s", event.about, event.subject, draft.stream)
    statements.insert(models.Delivery, deliveries)


def queue(notice: Notice, destinations: Iterable[Destination]) -> dict[str, str]:
    """For a notice about no run. Returns each delivery's id by its destination's."""
    deliveries = {destination.id: _delivery(destination, notice) for destination in destinations}
    statements.insert(models.Delivery, list(deliveries.values()))
    return {destination_id: delivery["id"] for destination_id, delivery in deliveries.items()}


def _notice(turn: Turn, run: Run, queued: events.NotificationQueued) -> Notice:
    notice = Notice(
        type="approval.requested",
        time=turn.now,
        run=run.id,
        agent=run.agent,
        intent=run.declared.intent[:1000],
        people=(*queued.recipients, *queued.stand_ins),
    )
    if queued.about == "approval":
        return _about(notice, turn.world.approval(queued.subject))
    raised = turn.world.get(Escalation, queued.subject)
    notice = replace(notice, type="escalation.raised", escalation=raised.id, kind=raised.kind, message=raised.message)
    if raised.kind not in ABOUT_A_STEP:
        return notice
    step = turn.step(run, raised.subject)
    if raised.kind == "unanswered":
        return _about(notice, turn.world.approval_of(step))
    return replace(notice, tool=step.tool, args=step.args)


def _about(notice: Notice, approval: Approval) -> Notice:
    return replace(
        notice,
        approval=approval.token,
        tool=approval.tool,
        args=approval.args,
        question=approval.question.prompt[:1000] if approval.question else None,
        rules=tuple(approval.rule_names),
        expires_at=approval.expires_at,
    )


def _delivery(destination: Destination, notice: Notice) -> dict[str, Any]:
    return {
        "id": uuid.uuid4().hex,
        "run_id": notice.run,
        "destination": destination,
        "notice": notice if destination.arguments else replace(notice, args=None, question=None),
        "created_at": notice.time,
        "due_at": notice.time,
    }


def configured_destinations() -> dict[str, Destination]:
    people = (person.all_destinations for person in records(models.Person.objects.all()))
    agents = (agent.settings.notify for agent in records(models.Agent.objects.all()))
    every = (*people, *agents, stored_world().portal().audit.notify)
    return {destination.id: destination for held in every for destination in held}


def send_test(caller: Caller, destination_id: str) -> models.Delivery:
    """It goes the way of every notification, through the worker. One that arrives enables a disabled webhook."""
    access.require_administrator(stored_world(), caller)
    destination = configured_destinations().get(destination_id)
    if destination is None:
        raise NotFound("destination")
    notice = Notice(type="destination.tested", time=timezone.now(), people=(caller.name,))
    return models.Delivery.objects.create(**_delivery(destination, notice))


def send_again(caller: Caller, delivery_id: str) -> bool:
    """Try a delivery now, with all its retries. False if it has arrived."""
    access.require_administrator(stored_world(), caller)
    unsent = models.Delivery.objects.filter(id=delivery_id).exclude(state="sent")
    return bool(unsent.update(state="pending", tries=0, due_at=timezone.now()))


def take(limit: int) -> list[models.Delivery]:
    """Lease the deliveries that are due, so that no other worker sends them meanwhile."""
    now = timezone.now()
    with locks.writing(exclusive=False):
        due = models.Delivery.objects.select_for_update(skip_locked=True).filter(due_at__lte=now)
        taken = list(due.order_by("tries", "due_at")[:limit])
        leased = models.Delivery.objects.filter(id__in=[delivery.id for delivery in taken])
        leased.update(due_at=now + LEASE, tried_at=now, tries=F("tries") + 1)
    for delivery in taken:
        delivery.tries += 1
    return taken


def note_sent(delivery: models.Delivery) -> None:
    models.Delivery.objects.filter(id=delivery.id).update(state="sent", due_at=None, error="")
    models.Address.objects.filter(id=delivery.destination.id).exclude(disabled_at=None).update(disabled_at=None)


def note_unsent(delivery: models.Delivery, why: str) -> None:
    models.Delivery.objects.filter(id=delivery.id).update(state="unsent", due_at=None, error=why)


def note_failed(delivery: models.Delivery, error: str, *, final: bool, disable: bool) -> None:
    gives_up = final or disable or delivery.tries > len(BACKOFF) or delivery.notice.type == "destination.tested"
    due_at = None if gives_up else timezone.now() + BACKOFF[delivery.tries - 1]
    pending = models.Delivery.objects.filter(id=delivery.id, state="pending")
    pending.update(state="failed" if gives_up else "pending", due_at=due_at, error=error)
    if disable:
        models.Address.objects.filter(id=delivery.destination.id).update(disabled_at=timezone.now())
    logger.warning("Could not notify %s%s: %s", delivery.destination.label, "" if gives_up else " yet", error)
