"""What a person may see of a long history, in queries that stop early whether that is much or little."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, get_args

from django.db.models import Model, QuerySet
from django.db.models.lookups import Exact

from approvals import access, models
from approvals.access import Caller
from approvals.domain.runs.records import Ending
from approvals.domain.state import State
from approvals.models.plans import unindexed

_FEW = 500


class VisibleHistory:
    def __init__(self, state: State, caller: Caller) -> None:
        self.state, self.caller = state, caller

    @cached_property
    def few(self) -> list[str] | None:
        """Few runs are looked up by id. Someone who sees many soon meets enough of them among the latest."""
        return access.candidate_runs(self.state, self.caller, _FEW)

    def runs(self, **columns: str) -> QuerySet[models.Run]:
        """`columns` may give a status and an agent."""
        if self.few is not None:
            return self.among(self.few, **columns)
        if len(columns) < 2:
            return self._visible_runs.filter(**columns)
        # An open status leaves out more runs than an agent does, and an ended one fewer.
        indexed = "agent" if columns["status"] in get_args(Ending) else "status"
        return _having(self._visible_runs.filter(**{indexed: columns.pop(indexed)}), columns)

    def among(self, run_ids: Iterable[Any], **columns: str) -> QuerySet[models.Run]:
        return _having(self._visible_runs.filter(id__in=run_ids), columns)

    def active_runs(self) -> QuerySet[models.Run]:
        return self._visible_runs.filter(active=True)

    def closed_approvals(self) -> QuerySet[models.Approval]:
        return self.rows_of(models.Approval).filter(closed_at__isnull=False)

    def rows_of(self, model: type[Model]) -> QuerySet[Any]:
        """Those of any table that has a `run`."""
        rows = access.of_visible_runs(self.state, self.caller, model)
        return rows if self.few is None else rows.filter(run__in=self.few)

    @cached_property
    def _visible_runs(self) -> QuerySet[models.Run]:
        return access.visible_runs(self.state, self.caller)


def _having(rows: QuerySet[models.Run], columns: dict[str, str]) -> QuerySet[models.Run]:
    return rows.filter(*(Exact(unindexed(column), value) for column, value in columns.items()))
