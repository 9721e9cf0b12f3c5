"""Naming a run or an approval by the start of its id."""

from typing import Any

from django.db.models import QuerySet

from approvals import access
from approvals.access import Caller
from approvals.contract.refusals import Invalid, NotFound
from approvals.models.store import stored_world

HELP = "its id, or the start of it"
_SHOWN = 8
_FEWEST = 4  # or a slip of the finger could name something
_MOST_OFFERED = 5


def short(whole: str) -> str:
    return whole[:_SHOWN]


def run_id(caller: Caller, given: str) -> str:
    return completed(access.visible_runs(stored_world(), caller), "run", given.removeprefix("run:"))


def approval_token(caller: Caller, given: str) -> str:
    return completed(access.visible_approvals(stored_world(), caller), "approval", given)


def completed(rows: QuerySet[Any], what: str, start: str) -> str:
    if len(start) < _FEWEST:
        raise Invalid(what, f"Give at least {_FEWEST} characters of its id.")
    found: list[str] = list(rows.filter(pk__startswith=start.lower()).values_list("pk", flat=True)[:_MOST_OFFERED])
    if not found:
        raise NotFound(what)
    if len(found) > 1:
        raise Invalid(what, f"More than one id starts with {start}, such as {', '.join(sorted(found))}.")
    return found[0]
