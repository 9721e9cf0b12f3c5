"""The steps that keys stand for, so that a page can name an action and not its hash."""

from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from operator import or_

from django.db.models import Q

from approvals import models
from approvals.admin.queries.abridged import abridged
from approvals.contract.state import Key, Step


def steps_at(places: Iterable[tuple[str, str]]) -> dict[Key, Step]:
    """By run and key, in one query."""
    keys: dict[str, set[str]] = defaultdict(set)
    for run, key in places:
        if key:
            keys[run].add(key)
    wanted = [Q(run=run, key__in=its) for run, its in keys.items()]
    return {step.identity: step for step in abridged(models.Step.objects.filter(reduce(or_, wanted)))} if wanted else {}
