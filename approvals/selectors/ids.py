"""Naming a run or an approval by the start of its id."""

from typing import Any

from django.db.models import QuerySet

from approvals import access, models
from approvals.access import Caller
from approvals.domain.refusals import Invalid, NotFound
from approvals.models.store import stored_state

HELP = "its id, or the start of it"
_SHOWN = 8
_FEWEST = 4  # or a slip of the finger could name something
_MOST_OFFERED = 5


def short(whole: str) -> str:
    return whole[:_SHOWN]


def run_id(caller: Caller, given: str) -> str:
    return completed("run", given.removeprefix("run:"), access.visible_runs(stored_state(), caller))


def logged_run_id(given: str) -> str:
    """The log also has the runs that were erased."""
    return completed("run", given.removeprefix("run:"), models.Run.objects.all(), models.Erasure.objects.all())


def approval_token(caller: Caller, given: str) -> str:
    return completed("approval", given, access.visible_approvals(stored_state(), caller))


def completed(what: str, start: str, *tables: QuerySet[Any]) -> str:
    if len(start) < _FEWEST:
        raise Invalid(what, f"Give at least {_FEWEST} characters of its id.")
    if not start.isprintable():
        raise NotFound(what)
    matching = (rows.filter(pk__startswith=start.lower()).values_list("pk", flat=True) for rows in tables)
    found: set[str] = {whole for some in matching for whole in some[:_MOST_OFFERED]}
    if not found:
        raise NotFound(what)
    if len(found) > 1:
        raise Invalid(what, f"More than one id starts with {start}, such as {', '.join(sorted(found))}.")
    return found.pop()
