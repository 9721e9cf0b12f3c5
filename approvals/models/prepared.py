"""The queries that most commands make. Each is compiled once."""

from collections.abc import Callable
from datetime import datetime
from functools import cache
from typing import Any

from django.db.models import Q, QuerySet

from approvals import models
from approvals.contract.world import R
from approvals.models.projection import Projection
from audit.statements import Prepared


def records_of(model: type[Projection[R]], rows: Callable[..., QuerySet[Any]]) -> Callable[..., list[R]]:
    """`rows` gets placeholders, which stand for the values that the result is called with."""
    query = Prepared(lambda *placeholders: model.record_values(rows(*placeholders)))
    return lambda *values: [model.record_of(row) for row in query(*values)]


@cache
def by_key(model: type[Projection[R]]) -> Callable[..., list[R]]:
    return records_of(model, lambda *key: model._default_manager.filter(**model.key_columns(key)))


def _valid_token(token_id: str, now: datetime) -> QuerySet[models.Token]:
    return models.Token.objects.filter(
        Q(expires_at=None) | Q(expires_at__gt=now),
        Q(person=None) | Q(person__is_active=True),
        Q(acts_for=None) | Q(acts_for__is_active=True),
        id=token_id,
        revoked_at=None,
    )


valid_token = records_of(models.Token, _valid_token)
root_run = records_of(models.Run, lambda agent, key: models.Run.objects.filter(agent=agent, parent=None, key=key))
child_run = records_of(
    models.Run, lambda agent, parent, key: models.Run.objects.filter(agent=agent, parent=parent, key=key)
)
once_steps = records_of(models.Step, lambda agent, key: models.Step.objects.filter(agent=agent, key=key, once=True))
spent_keys = records_of(models.SpentKey, lambda digest: models.SpentKey.objects.filter(digest=digest))
usable_grants = records_of(
    models.Grant, lambda agent, now: models.Grant.objects.filter(agent=agent, usable_until__gt=now)
)
administrators = records_of(models.Person, lambda: models.Person.objects.filter(is_administrator=True, is_active=True))
