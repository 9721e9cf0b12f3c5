"""Lists, a page at a time. A page ends at its `limit`, or sooner if its rows are large."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from django.core.exceptions import ValidationError as DjangoValidationError
from django.db.models import QuerySet
from rest_framework import exceptions
from rest_framework.pagination import CursorPagination
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from approvals import sizes
from approvals.api import requests
from approvals.api.fields import Strict
from approvals.api.responses import Page
from approvals.contract.refusals import Invalid
from approvals.contract.world import R
from approvals.models.projection import Projection

T = TypeVar("T")


class Paging:
    request: Any

    def query(self, shape: type[Strict]) -> dict[str, Any]:
        raise NotImplementedError

    def seq_page(self, rows: QuerySet[Any], present: Callable[[Any], T]) -> Response:
        """A page in the order of the journal."""
        query = self.query(requests.SeqPage)
        page, more = sizes.first(rows.filter(seq__gt=query["after"]).order_by("seq"), query["limit"])
        return self._by_seq(page, more, present)

    def run_page(self, model: type[Projection[R]], run_id: str, present: Callable[[R], T]) -> Response:
        """A page of a run's records, in the same order."""
        query = self.query(requests.SeqPage)
        return self._by_seq(*sizes.first_of_run(model, run_id, query["after"], query["limit"]), present)

    def _by_seq(self, page: Sequence[Any], more: bool, present: Callable[[Any], T]) -> Response:
        following = replace_query_param(self.request.build_absolute_uri(), "after", page[-1].seq) if more else None
        return Response(Page([present(row) for row in page], following))

    def cursor_page(
        self, rows: QuerySet[Any], newest_by: str, limit: int, present: Callable[[Sequence[Any]], list[T]]
    ) -> Response:
        paginator = CursorPagination()
        paginator.ordering, paginator.page_size = (f"-{newest_by}", "pk"), limit
        try:
            measured: list[Any] = (
                paginator.paginate_queryset(sizes.measured(rows).values(newest_by, "size"), self.request) or []
            )
            paginator.page_size = sizes.fitting(row["size"] for row in measured)[0] or 1
            page = paginator.paginate_queryset(rows, self.request) or []
        except (exceptions.NotFound, DjangoValidationError):
            raise Invalid("cursor", "Follow a list's `next` link as it is.") from None
        return Response(Page(present([row.record for row in page]), paginator.get_next_link()))
