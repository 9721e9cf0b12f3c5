"""A list of runs or approvals, newest first and a page at a time."""

from argparse import ArgumentParser
from typing import Any

from django.db.models import Q, QuerySet

from agentpause.management.arguments import add_json, non_blank, whole_number
from approvals import access
from approvals.access import Caller
from approvals.domain.refusals import Invalid, NotFound
from approvals.models.store import stored_state
from approvals.selectors import ids, sizes


def add_paging(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--limit", metavar="N", type=whole_number(1, 500), default=50, help="at most this many (%(default)s)"
    )
    parser.add_argument("--cursor", metavar="NEXT", type=non_blank, help="go on from where an earlier list stopped")
    add_json(parser, "the page")


def of_agent(caller: Caller, name: str | None, field: str) -> Q:
    """A misspelt name must not pass for an agent with nothing to show."""
    return Q() if name is None else Q(**{field: access.agent_for(stored_state(), caller, name).name})


def page(rows: QuerySet[Any], newest_by: str, options: dict[str, Any]) -> tuple[list[Any], str | None]:
    """The records, and the cursor of the next page if there is one."""
    if options["cursor"]:
        every = rows.model.objects.all()
        try:
            last = ids.completed("--cursor", options["cursor"], every)
        except NotFound:
            raise Invalid("--cursor", "Give what the earlier list printed, as it is.") from None
        time = every.values_list(newest_by, flat=True).get(pk=last)
        rows = rows.filter(Q(**{f"{newest_by}__lt": time}) | Q(**{newest_by: time}, pk__gt=last))
    found, more = sizes.first_page(rows.order_by(f"-{newest_by}", "pk"), options["limit"])
    return [row.record for row in found], found[-1].pk if more else None


def more(cursor: str) -> str:
    return f"There are more. Add --cursor {cursor}"
