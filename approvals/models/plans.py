"""Spellings of a query that keep both databases from reading every row of a long table."""

from typing import Any

from django.contrib.auth import get_user_model
from django.db.models import Case, CharField, F, Func, Q, QuerySet, Subquery, When
from django.db.models.lookups import IsNull

# SQLite uses a partial index only for a query that spells its condition the same way.
IN_DOUBT = Q(kind="unknown_outcome") & ~Q(status="resolved")


def unindexed(column: str) -> Func:
    """A text column, for a filter that must not choose the index. SQLite has no statistics to choose by."""
    return Func(F(column), template="(%(expressions)s || '')", output_field=CharField())


def unplanned(test: Q) -> Case:
    """Hides the test from the planner, which might otherwise walk its index through the whole log."""
    return Case(When(test, then=True), default=False)


def any_of(rows: QuerySet[Any]) -> Q:
    """Not `Exists`, which PostgreSQL may answer for a whole table before it returns the first row."""
    return Q(IsNull(Subquery(rows.values("pk")[:1]), False))


def one_row(*columns: Any) -> QuerySet[Any, Any]:
    """Several subqueries in one statement. The ORM needs a table with a row to select from, as a page's visitor is."""
    return get_user_model()._default_manager.values_list(*columns)[:1]
