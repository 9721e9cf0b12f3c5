"""Runs by status: every open one, and the recent ones that have ended."""

from collections import Counter
from datetime import datetime
from typing import NamedTuple, get_args

from django.db.models import Count

from approvals.admin.overview.window import Window, latest
from approvals.domain.runs.records import Ending
from approvals.selectors.visible_history import VisibleHistory
from approvals.text.runs import HIDDEN_BY_LOSS

_OPEN = ("running", "waiting", "dormant", "pausing", "paused")


class Tile(NamedTuple):
    """`runs` is how many the list of runs has under `filter=state`."""

    state: str
    runs: int
    filter: str = "status"


class Statuses(NamedTuple):
    open: list[Tile]
    ended: list[Tile]
    window: Window
    agents: set[str]


def statuses(history: VisibleHistory, now: datetime) -> Statuses:
    counts: Counter[str] = Counter()
    agents = set()
    for agent, status, lost, runs in (
        history.active_runs().values_list("agent", "status", "lost").annotate(n=Count("*"))
    ):
        agents.add(agent)
        counts["lost"] += runs if lost else 0
        counts[status] += 0 if lost and status in HIDDEN_BY_LOSS else runs
    seen = history.runs().values_list("opened_at", "status", "agent")
    recent, window = latest(history, seen, "opened_at", now)
    endings = Counter(status for _, status, _ in recent)
    return Statuses(
        open=[*(Tile(status, counts[status]) for status in _OPEN), Tile("lost", counts["lost"], "liveness")],
        ended=[Tile(ending, endings[ending]) for ending in get_args(Ending)],
        window=window,
        agents=agents | {agent for _, _, agent in recent},
    )
