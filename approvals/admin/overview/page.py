"""The first page: what needs me, and how my agents are doing."""

from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from approvals import access
from approvals.access import Caller
from approvals.admin.inbox import sampled, samples_of
from approvals.admin.navigation import has_inbox
from approvals.admin.overview import columns, decisions, dormancy, feed, statuses, window
from approvals.admin.pages import enforce_deadlines, inbox_of, show, signs_of, team_state
from approvals.domain.records import Person
from approvals.models.store import as_records
from approvals.selectors.inbox import Inbox
from approvals.selectors.visible_history import VisibleHistory
from approvals.selectors.waiting import Filters, Sorted
from approvals.text.html import counted


class Section(NamedTuple):
    """The first rows of one of the inbox's sections."""

    name: str
    row: str  # the template of each item, in portal/inbox/
    summary: str
    items: list[Any]


# Of each: the template of a row, how many rows are shown, and the words for their number.
_SECTIONS = {
    "requests": ("one_or_group", 3, "request", "to decide"),
    "unknown": ("unknown", 2, "unknown outcome", ""),
    "escalations": ("escalation", 2, "escalation", ""),
    "obligations": ("escalation", 1, "obligation", ""),
    "standing_in": ("request", 1, "request", "for someone who is away"),
}


def overview(request: HttpRequest, caller: Caller) -> HttpResponse:
    enforce_deadlines(request)
    state, signs = team_state(request), signs_of(request)
    if access.is_administrator(state, caller) and not signs.agent:
        return redirect("admin:start")
    inbox, history, agents = inbox_of(request), VisibleHistory(state, caller), access.visible_agents(state, caller)
    return show(
        request,
        "overview",
        "Overview",
        sections=_sections(inbox),  # first, since the badge is then their sum
        badge=inbox.badge,
        me=state.get(Person, caller.name),
        has_inbox=has_inbox(request, state),
        has_agents=signs.own_agent,
        observed=[agent.name for agent in as_records(agents.in_use().order_by("name")) if agent.is_observed],
        **(_figures(history) if signs.run and history.few != [] else {}),
    )


def _sections(inbox: Inbox) -> list[Section]:
    wanted = {name: getattr(inbox, name)[:shown] for name, (_, shown, *_) in _SECTIONS.items() if inbox.counts[name]}
    # Like requests share a row, as in the inbox, so that a burst does not hide the others.
    groups = Sorted(inbox.requests, Filters()).groups[: _SECTIONS["requests"][1]] if "requests" in wanted else []
    rows = inbox.rows(wanted | {"requests": samples_of(groups)})
    rows["requests"] = sampled(groups, Filters(), rows["requests"])
    return [
        Section(name, row, f"{counted(inbox.counts[name], noun)} {rest}".strip(), rows[name])
        for name, (row, _, noun, rest) in _SECTIONS.items()
        if name in wanted
    ]


def _figures(history: VisibleHistory) -> dict[str, Any]:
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
