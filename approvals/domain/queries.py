"""Queries over records, each written once. The database answers one with rows, and the state with its own changes."""

import operator
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, Generic, Protocol

from msgspec import Struct

from approvals.domain.base import Key, R

_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "": operator.eq,
    "not": operator.ne,
    "gt": lambda held, value: held is not None and held > value,
    "gte": lambda held, value: held is not None and held >= value,
    "in": lambda held, values: held in values,
    "has": operator.contains,
}


class Query(Struct, Generic[R], frozen=True):
    """Make one with `where`. `order` and `limit` only choose which stored rows are read."""

    kind: type[R]
    conditions: tuple[tuple[str, Any], ...]
    order: tuple[str, ...] = ()
    limit: int | None = None
    omit: tuple[str, ...] = ()  # large fields, which are None in the records that are read


def where(
    kind: type[R],
    /,
    *,
    order: tuple[str, ...] = (),
    limit: int | None = None,
    omit: tuple[str, ...] = (),
    **conditions: Any,
) -> Query[R]:
    """A condition names a field, or a property that has a column, much as Django's lookups do.

    It may end in `__not`, `__gt`, `__gte`, `__in`, or `__has` for a member of a tuple, and begin with `run__`.
    `under=AGENT` is for the runs or steps of that agent and its subagents.
    """
    return Query(kind, tuple(conditions.items()), order, limit, omit)


def holds(record: object, lookup: str, value: Any) -> bool:
    field, _, name = lookup.partition("__")
    return _OPERATORS[name](getattr(record, field), value)


class Source(Protocol):
    """Where a state's records come from. The last four would be too costly as a `select`."""

    def load(self, kind: type[R], key: Key) -> R | None: ...

    def select(self, query: Query[R]) -> Iterable[R]:
        """It may give more than was asked for."""

    def any_agent_is_paused(self) -> bool:
        """By itself, or with all the others."""

    def agents_in_tree(self, root: str) -> Iterable[str]: ...

    def last_grants(self, run_id: str) -> dict[str, datetime]:
        """When each tool was last granted to the run."""

    def once_steps_sharing(self, digests: list[str], signature: str, same_signature: bool) -> Iterable[Key]:
        """The few that have most of these arguments under another signature, or all of them under the same."""


class NothingStored:
    """The source for a fold, which starts from no records at all."""

    def load(self, kind: type[R], key: Key) -> R | None:
        return None

    def select(self, query: Query[R]) -> Iterable[R]:
        return ()

    def any_agent_is_paused(self) -> bool:
        return False

    def agents_in_tree(self, root: str) -> Iterable[str]:
        return ()

    def last_grants(self, run_id: str) -> dict[str, datetime]:
        return {}

    def once_steps_sharing(self, digests: list[str], signature: str, same_signature: bool) -> Iterable[Key]:
        return ()
