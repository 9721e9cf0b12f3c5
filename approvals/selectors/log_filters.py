"""Which part of the log an auditor means, read from a URL or a command line."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.utils import timezone

from approvals import models
from approvals.domain import events
from approvals.domain.refusals import Invalid, NotFound
from approvals.selectors import ids
from audit.models import Entry

LONGEST = 200


_KINDS = {
    "runs.events": "runs",
    "steps.events": "steps",
    "approvals.events": "approvals",
    "approvals.grant_events": "grants",
    "approvals.escalation_events": "escalations",
    "control.events": "control",
    "dormancy.events": "sleeps",
    "team.events": "config",
    "team.account_events": "accounts",
    "evidence.events": "erasure",
    "evidence.log_events": "evidence",
}


class Filters(NamedTuple):
    """`since` is included, and `until` is not."""

    since: datetime | None = None
    until: datetime | None = None
    agent: str = ""
    person: str = ""
    run: str = ""
    types: tuple[str, ...] = ()
    text: str = ""


def kinds() -> dict[str, list[str]]:
    """The types of event, by topic."""
    found = defaultdict(list)
    for name, event in events.TYPES.items():
        found[_KINDS[event.__module__.removeprefix("approvals.domain.")]].append(name)
    return found


def read(given: Mapping[str, str]) -> tuple[Filters, dict[str, str]]:
    """Also returns what is wrong with each value. The filters mean nothing unless that is empty."""
    values, problems = {}, {}
    for name, text in given.items():
        if name not in _READERS:
            problems[name] = "There is no such filter."
        elif len(text) > LONGEST or not all(letter.isprintable() or name == "q" for letter in text.strip()):
            problems[name] = f"It must be at most {LONGEST} characters, all of them visible."
        elif text.strip():
            field, reader = _READERS[name]
            try:
                values[field] = reader(text.strip())
            except ValueError as error:
                problems[name] = str(error)
    filters = Filters(**values)
    if filters.since and filters.until and filters.until <= filters.since:
        problems["to"] = "The end must come after the start."
    return filters, problems


def _moment(text: str, *, days: int) -> datetime:
    """A date stands for the midnight that many `days` after it begins."""
    with suppress(ValueError, OverflowError):
        try:
            moment = datetime.combine(date.fromisoformat(text) + timedelta(days=days), time())
        except ValueError:
            moment = datetime.fromisoformat(text)
        return (moment if moment.tzinfo else timezone.make_aware(moment)).astimezone(UTC)
    raise ValueError(f"“{text}” is not a date such as 2027-01-31, or a time such as 2027-01-31 14:30.")


def _known(name: str, rows: QuerySet[Any], what: str) -> str:
    if not rows.exists():
        raise ValueError(f"There is no {what} “{name}”.")
    return name


def run_id(text: str) -> str:
    """The whole id, from its start. Raises ValueError."""
    whole = text.removeprefix("run:").lower()
    if Entry.objects.filter(stream=f"run:{whole}").exists():  # even if the run's own row is damaged
        return whole
    try:
        return ids.logged_run_id(whole)
    except Invalid as refusal:
        raise ValueError(refusal.problem) from None
    except NotFound:
        raise ValueError(f"There is no run with the id “{whole}”.") from None


def _types(kind: str) -> tuple[str, ...]:
    if types := [kind] if kind in events.TYPES else kinds().get(kind):
        return tuple(types)
    raise ValueError(f"There is no kind of event “{kind}”.")


_READERS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "from": ("since", partial(_moment, days=0)),
    "to": ("until", partial(_moment, days=1)),
    "agent": ("agent", lambda name: _known(name, models.Agent.objects.filter(name=name), "agent")),
    "person": ("person", lambda name: _known(name, models.Person.objects.filter(username=name), "person")),
    "run": ("run", run_id),
    "kind": ("types", _types),
    "q": ("text", str),
}
