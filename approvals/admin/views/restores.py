"""What is left to do after a restore, for each person who has a part in it."""

from typing import Any

from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from approvals import access, models
from approvals.access import Caller
from approvals.actions import restores
from approvals.admin.forms.base import ReasonedForm
from approvals.admin.pages import confirm, paged, show
from approvals.browsers import posted
from approvals.contract.state import PORTAL_STREAM
from approvals.models.store import records, stored_world


class Reconcile(ReasonedForm):
    presets = ("Checked against the systems that it acts on", "It was not running at the time")

    def __init__(self, data: Any, caller: Caller, name: str) -> None:
        super().__init__(data)
        self.caller, self.name = caller, name

    def act(self) -> None:
        restores.reconcile(self.caller, self.name, self.why)


def after_restore(request: HttpRequest, caller: Caller) -> HttpResponse:
    world = stored_world()
    page = paged(request, access.visible_agents(world, caller).exclude(gap_to=None).order_by("name"), 20)
    agents = records(page)
    runs = models.Run.objects.filter(agent__in=[agent.name for agent in agents])
    counts = {
        "runs": _by_agent(runs.filter(active=True), "agent"),
        "unknown": _by_agent(runs.exclude(unknown=()), "agent"),
        "pending": _by_agent(models.Approval.objects.filter(status="pending", run__in=runs), "run__agent"),
    }
    rows = [
        {
            "agent": agent,
            "why_not": access.why_not_for_agent(world, caller, agent, "reconcile"),
            **{name: found.get(agent.name, 0) for name, found in counts.items()},
        }
        for agent in agents
    ]
    held = any(hold.subject == PORTAL_STREAM for hold in world.legal_holds())
    return show(request, "restore/guide", "After the restore", page=page, rows=rows, nothing_is_erased=held)


def reconcile(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    agent = access.agent_for(stored_world(), caller, name, "reconcile")
    form = Reconcile(posted(request), caller, name)
    if form.submit():
        confirm(request, f"You reconciled {name}. Requests that are already waiting still need a decision.")
        return redirect("admin:after_restore")
    why_not = None if agent.gap_to else "There is nothing to reconcile."
    return show(request, "restore/reconcile", f"Reconcile {name}", form.status, form=form, agent=agent, why_not=why_not)


def _by_agent(rows: QuerySet[Any], column: str) -> dict[str, int]:
    return dict(rows.order_by().values_list(column).annotate(Count("pk")))
