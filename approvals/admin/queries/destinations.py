"""Where a person or an agent is notified, and whether that works."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from approvals import models
from approvals.actions import outbox
from approvals.contract.state import Agent, Destination, Person, Portal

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
    newest_first = models.Delivery.objects.filter(run=None).order_by("-created_at")[:_TESTS_READ]
    tests = {test.destination.id: test for test in reversed(list(newest_first)) if _is_test(test)}
    return [
        [Route(d, d in listed_for(holder), d.id in disabled, tests.get(d.id)) for d in _destinations_of(holder)]
        for holder in holders
    ]


def _is_test(delivery: models.Delivery) -> bool:
    """Checkpoints and alarms have no run either."""
    return bool(delivery.notice.type == "destination.tested")


def under_way() -> QuerySet[models.Delivery]:
    """The deliveries that are about to change. They write no journal entry, so no socket tells a page of it."""
    return models.Delivery.objects.filter(due_at__lte=timezone.now() + outbox.LEASE)
