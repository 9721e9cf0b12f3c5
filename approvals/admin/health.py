"""Where people and agents are notified, and whether that works."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from approvals import models
from approvals.commands import evidence, outbox
from approvals.domain.records import Agent, Destination, Person, Portal
from approvals.notify.channels import has_mail_server

_TESTS_READ = 200


class Route(NamedTuple):
    destination: Destination
    removable: bool
    disabled: bool
    test: models.Delivery | None


def listed_for(holder: Person | Agent | Portal) -> tuple[Destination, ...]:
    return holder.audit.notify if isinstance(holder, Portal) else holder.settings.notify


def _destinations_of(holder: Person | Agent | Portal) -> tuple[Destination, ...]:
    return holder.all_destinations if isinstance(holder, Person) else listed_for(holder)


def routes(holders: Sequence[Person | Agent | Portal]) -> list[list[Route]]:
    """Those of each holder, in order. A person's own email address is changed on their page."""
    disabled = set(models.Address.objects.exclude(disabled_at=None).values_list("id", flat=True))
    newest_first = models.Delivery.objects.filter(type="destination.tested").order_by("-created_at")[:_TESTS_READ]
    tests = {test.destination.id: test for test in reversed(list(newest_first))}
    return [
        [Route(d, d in listed_for(holder), d.id in disabled, tests.get(d.id)) for d in _destinations_of(holder)]
        for holder in holders
    ]


def under_way() -> QuerySet[models.Delivery]:
    """The deliveries that are about to change. They write no journal entry, so no socket tells a page of it."""
    return models.Delivery.objects.filter(due_at__lte=timezone.now() + outbox.LEASE)


_STARTED = timezone.now()
_RECENT = timedelta(days=1)


class Health(NamedTuple):
    worker_down: bool
    worker_seen: datetime | None
    failing: int = 0
    unsent: int = 0
    no_mail_server: bool = False

    @property
    def checkpoints(self) -> evidence.Outside:
        """Only the overview asks."""
        return evidence.outside()


def check(seen: datetime | None, *, administers: bool) -> Health:
    """Only an administrator can mend a delivery or the mail server, so only they are told of those."""
    # A worker that starts with the portal gets as long for its first pulse as for any other.
    down = models.WorkerPulse.is_down(seen) and models.WorkerPulse.is_down(_STARTED)
    if not administers:
        return Health(down, seen)
    troubled = (
        models.Delivery.objects.exclude(error="").exclude(state="dropped").filter(tried_at__gt=timezone.now() - _RECENT)
    )
    tests_aside = troubled.exclude(type="destination.tested")
    counts = tests_aside.aggregate(
        failing=Count("pk", filter=~Q(state="unsent")), unsent=Count("pk", filter=Q(state="unsent"))
    )
    return Health(down, seen, no_mail_server=not has_mail_server(), **counts)
