"""Lists, a page at a time. A page ends at its `limit`, or sooner if its rows are large."""

from collections.abc import Callable, Sequence
from typing import Any

from django.core.exceptions import ValidationError as DjangoValidationError
from django.db.models import QuerySet
from django.urls import get_script_prefix
from rest_framework import exceptions
from rest_framework.pagination import CursorPagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from approvals.domain.records import Run
from approvals.domain.refusals import Invalid
from approvals.selectors import histories, sizes
from approvals.selectors.responses import History, Page

MOST_BY_SEQ = 5000


def by_seq(request: Request, results: list[Any], more: bool) -> Response:
    """A page in the order of the journal."""
    return Response(_page(request, None, results, more))


def history(request: Request, run: Run) -> History:
    """Each page's `next` leads on in that list's own route."""

    def first(name: str, read: Callable[[str, int, int], tuple[list[Any], bool]]) -> Page[Any]:
        route = f"{get_script_prefix()}api/v1/runs/{run.id}/{name}?limit={MOST_BY_SEQ}"
        return _page(request, route, *read(run.id, 0, MOST_BY_SEQ)) if run.seq > 1 else Page([], None)

    return History(first("steps", histories.steps), first("memos", histories.memos), first("sleeps", histories.sleeps))


def _page(request: Request, route: str | None, results: list[Any], more: bool) -> Page[Any]:
    if not (more and results):  # the run may have been erased since its rows were measured
        return Page(results, None)
    return Page(results, replace_query_param(request.build_absolute_uri(route), "after", results[-1].seq))


class NewestFirst(CursorPagination):
    def get_paginated_response_schema(self, schema: dict[str, Any]) -> Any:
        return schema["items"]  # a list's action describes its whole page, which drf-spectacular takes for one row

    def get_schema_operation_parameters(self, view: Any) -> list[Any]:
        return []  # each list's query has its own serializer


def newest_first(
    request: Request, rows: QuerySet[Any], time: str, limit: int, present: Callable[[Sequence[Any]], list[Any]]
) -> Response:
    """`time` is the column to order by. The rows are paged twice: to measure them, then to load those that fit."""
    paginator = NewestFirst()
    paginator.ordering, paginator.page_size = (f"-{time}", "pk"), limit
    try:
        measured: list[Any] = paginator.paginate_queryset(sizes.measured(rows).values(time, "size"), request) or []
        paginator.page_size = sizes.fitting(row["size"] for row in measured)[0] or 1
        page = paginator.paginate_queryset(rows, request) or []
    except (exceptions.NotFound, DjangoValidationError):
        raise Invalid("cursor", "Follow a list's `next` link as it is.") from None
    return Response(Page(present([row.record for row in page]), paginator.get_next_link()))
