"""The queries that most commands make. Each is compiled once."""

from collections.abc import Callable
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, Generic

from django.db.models import Q, QuerySet

from approvals import models
from approvals.contract.state.record import R
from approvals.models.projection import Projection
from audit.statements import Prepared


class Records(Generic[R]):
    """A `Prepared` query for records. `rows` gets placeholders for the values that this is called with."""

    def __init__(self, model: type[Projection[R]], rows: Callable[..., QuerySet[Any]]) -> None:
        self._model = model
        self._query = Prepared(lambda *placeholders: model.record_values(rows(*placeholders)))

    def __call__(self, *values: str | int | datetime) -> list[R]:
        return self.later(*values)()

    def later(self, *values: str | int | datetime) -> Callable[[], list[R]]:
        rows = self._query.later(*values)
        return lambda: list(map(self._model.record_of, rows()))


@cache
def by_key(model: type[Projection[R]]) -> Records[R]:
    return Records(model, lambda *key: model._default_manager.filter(**model.key_columns(key)))


@lru_cache(maxsize=32)
def unstopped_descendants(limit: int) -> Records[Any]:
    unstopped = models.Run.objects.filter(unstopped=True)
    return Records(models.Run, lambda root, above: unstopped.filter(root=root, ancestry__ancestor=above)[:limit])


@lru_cache(maxsize=32)
def unpaused_descendants(limit: int) -> Records[Any]:
    unpaused = models.Run.objects.filter(active=True, pauses=())
    return Records(models.Run, lambda root, above: unpaused.filter(root=root, ancestry__ancestor=above)[:limit])


def valid_tokens(now: datetime) -> QuerySet[models.Token]:
    return models.Token.objects.filter(
        Q(expires_at=None) | Q(expires_at__gt=now),
        Q(person=None) | Q(person__is_active=True),
        Q(acts_for=None) | Q(acts_for__is_active=True),
        revoked_at=None,
    )


valid_token = Records(models.Token, lambda token_id, now: valid_tokens(now).filter(id=token_id))
root_run = Records(models.Run, lambda agent, key: models.Run.objects.filter(agent=agent, parent=None, key=key))
child_run = Records(
    models.Run, lambda agent, parent, key: models.Run.objects.filter(agent=agent, parent=parent, key=key)
)
once_steps = Records(models.Step, lambda key: models.Step.objects.filter(key=key, once=True))
refused_approvals = Records(
    models.Approval, lambda run: models.Approval.objects.filter(run=run, status__in=("denied", "steered"))
)
spent_keys = Records(models.SpentKey, lambda digest: models.SpentKey.objects.filter(digest=digest))
usable_grants = Records(models.Grant, lambda agent, now: models.Grant.objects.filter(agent=agent, usable_until__gt=now))
paused_names = Prepared(
    lambda: (
        models.Agent.objects.filter(paused=True)
        .values_list("name")
        .union(models.Portal.objects.exclude(pauses=()).values_list("id"), all=True)
    )
)
administrators = Records(models.Person, lambda: models.Person.objects.filter(is_administrator=True, is_active=True))
