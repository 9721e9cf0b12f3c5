"""The first page: what needs me, and how my agents are doing."""

from collections.abc import Callable
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from approvals import access, models
from approvals.access import Caller
from approvals.admin.inbox import sampled
from approvals.admin.navigation import has_inbox
from approvals.admin.overview import columns, decisions, dormancy, feed, statuses, window
from approvals.admin.pages import inbox_of, show, team_state
from approvals.commands import deadlines
from approvals.domain.records import Person
from approvals.models.store import as_records
from approvals.selectors.inbox import Inbox, as_requests, with_runs, with_subjects
from approvals.selectors.visible_history import VisibleHistory
from approvals.selectors.waiting import MOST_SORTED, Filters, Sorted
from approvals.text.html import counted


class Section(NamedTuple):
    """The first rows of one of the inbox's sections."""

    name: str
    row: str  # the template of each item, in portal/inbox/
    summary: str
    items: list[Any]


def overview(request: HttpRequest, caller: Caller) -> HttpResponse:
    state = team_state(request)
    if access.is_administrator(state, caller) and not models.Agent.objects.exists():
        return redirect("admin:start")
    deadlines.enforce(access.visible_runs(state, caller))
    inbox, history, agents = inbox_of(request), VisibleHistory(state, caller), access.visible_agents(state, caller)
    return show(
        request,
        "overview",
        "Overview",
        me=state.get(Person, caller.name),
        has_inbox=has_inbox(request, state),
        has_agents=agents.exists,  # the page asks only while it is empty
        observed=[agent.name for agent in as_records(agents.in_use().order_by("name")) if agent.is_observed],
        badge=inbox.badge,
        sections=_sections(inbox),
        **_figures(history),
    )


def _sections(inbox: Inbox) -> list[Section]:
    kinds: list[tuple[str, str, QuerySet[Any], Callable[[Any], list[Any]], int, str, str]] = [
        ("requests", "one_or_group", inbox.requests, _first_groups, MOST_SORTED, "request", "to decide"),
        ("unknown", "unknown", inbox.unknown, with_runs, 2, "unknown outcome", ""),
        ("escalations", "escalation", inbox.escalations, with_subjects, 2, "escalation", ""),
        ("obligations", "escalation", inbox.obligations, with_subjects, 1, "obligation", ""),
        ("standing_in", "request", inbox.standing_in, as_requests, 1, "request", "for someone who is away"),
    ]
    return [
        Section(name, row, f"{counted(count, noun)} {rest}".strip(), load(rows[:shown]))
        for name, row, rows, load, shown, noun, rest in kinds
        if inbox.badge and (count := rows.count())
    ]


def _first_groups(requests: QuerySet[models.Approval]) -> list[Any]:
    """Like requests share a row, as in the inbox, so that a burst does not hide the others."""
    return sampled(Sorted(requests, Filters()).groups[:3], Filters())


def _figures(history: VisibleHistory) -> dict[str, Any]:
    if history.is_empty():
        return {}
    now = timezone.now()
    runs, decided = statuses.statuses(history, now), decisions.decisions(history, now)
    return {
        "days": window.DAYS,
        "runs": runs,
        "decided": decided,
        "chart": columns.chart(decided.periods),
        "budgets": dormancy.uses(history, now),
        "budgets_read": dormancy.MOST_READ,
        "feed": feed.feed(history, runs.agents),
    }
