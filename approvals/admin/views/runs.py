from typing import get_args

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from approvals import access, models
from approvals.access import Caller
from approvals.actions import deadlines
from approvals.admin.pages import show, stretch
from approvals.admin.queries.abridged import abridged
from approvals.admin.queries.visible_history import VisibleHistory
from approvals.admin.words.runs import HIDDEN_BY_LOSS
from approvals.contract.state import Agent
from approvals.contract.state.runs import Status
from approvals.models.store import stored_world

_ROWS = 50
_STATUSES = get_args(Status)
_LIVENESS = ("ok", "lost")


def run_list(request: HttpRequest, caller: Caller) -> HttpResponse:
    world = stored_world()
    deadlines.enforce(access.visible_runs(world, caller))
    history = VisibleHistory(world, caller)
    chosen = {name: value for name in ("status", "liveness", "agent") if (value := request.GET.get(name))}
    page = stretch(request, _matching(history, **chosen).order_by("-opened_at", "id"), _ROWS, abridged)
    runs = page.rows
    agents = {*access.visible_agents(world, caller).values_list("name", flat=True), *(run.agent for run in runs)}
    if not access.reads_all(world, caller):  # they may have a part in the runs of others' agents
        agents.update(history.active_runs().values_list("agent", flat=True).distinct())
    choices = {"status": _STATUSES, "liveness": _LIVENESS, "agent": sorted(agents)}
    filters = [(name, values, chosen.get(name)) for name, values in choices.items()]
    return show(request, "runs", "Runs", page=page, runs=runs, filters=filters, filtered=bool(chosen))


def _matching(history: VisibleHistory, liveness: str | None = None, **columns: str) -> QuerySet[models.Run]:
    status, agent = columns.get("status"), columns.get("agent")
    if status not in (None, *_STATUSES) or liveness not in (None, *_LIVENESS):
        return models.Run.objects.none()
    if agent and not history.world.find(Agent, agent):
        return models.Run.objects.none()
    if liveness == "lost":
        return history.among(models.Run.objects.filter(active=True, lost=True).values("id"), **columns)
    rows = history.runs(**columns)
    return rows.filter(lost=False) if liveness or status in HIDDEN_BY_LOSS else rows
