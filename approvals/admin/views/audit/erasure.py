"""Erasing a run, and what a link to it shows afterwards."""

from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from approvals import access
from approvals.access import Caller
from approvals.actions.reads import read_run
from approvals.admin.forms.erasure import Erase
from approvals.admin.pages import View, confirm, show
from approvals.admin.queries.abridged import abridged
from approvals.admin.queries.preloading import abridged_world
from approvals.admin.words.timeline import lines
from approvals.browsers import posted
from approvals.contract.erasure import holds_on
from approvals.contract.refusals import NotFound
from approvals.contract.state import Erasure, Run
from approvals.contract.world import World
from approvals.models.store import descendants, stored_world
from audit import journal

_RUNS = 20


def visible_erasure(world: World, caller: Caller, run_id: str) -> Erasure | None:
    """Who could see the run went with it, so only those who read everything are told."""
    return world.find(Erasure, run_id) if access.reads_all(world, caller) else None


def or_erased(view: View) -> View:
    """For a run's pages."""

    @wraps(view)
    def answer(request: HttpRequest, caller: Caller, run_id: str, **arguments: Any) -> HttpResponse:
        try:
            return view(request, caller, run_id=run_id, **arguments)
        except NotFound:
            if (erasure := visible_erasure(stored_world(), caller, run_id)) is None:
                raise
        last = lines(journal.read(f"run:{run_id}", erasure.seq - 1))
        return show(request, "audit/erased", "This run was erased", 410, erasure=erasure, lines=last)

    return answer


def evidence_card(world: World, caller: Caller, run: Run) -> dict[str, Any]:
    """For the run's page. A legal hold is not shown to those whom it may concern."""
    if not access.reads_all(world, caller):
        return {}
    world = abridged_world()
    return {"holds": holds_on(world, run), "why_not_erase": Erase.why_not(world, caller, run)}


@or_erased
def erase(request: HttpRequest, caller: Caller, run_id: str) -> HttpResponse:
    world, run = read_run(caller, run_id)
    access.require_reader(world, caller)
    form = Erase(posted(request), caller, run)
    if form.submit():
        confirm(request, "You erased the run. This is what the log keeps of it.")
        return redirect(f"{reverse('admin:audit_log')}?run={run.id}")
    below = abridged(descendants(run.id).order_by("opened_at")[:_RUNS])
    context = {"run": run, "below": below, "more": descendants(run.id).count() - len(below)}
    why_not = Erase.why_not(abridged_world(), caller, run)
    return show(request, "audit/erase", "Erase the run", form.status, form=form, why_not=why_not, **context)
