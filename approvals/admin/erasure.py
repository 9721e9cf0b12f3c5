"""Erasing a run, what a link to it shows afterwards, and the legal holds that forbid it."""

from functools import wraps
from typing import Any

from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from approvals import access, models
from approvals.access import Caller
from approvals.admin.forms.audit import Erase, LiftHold, PlaceHold
from approvals.admin.pages import View, confirm, paged, show
from approvals.browsers import posted
from approvals.commands.deadlines import read_run
from approvals.domain.evidence.erasure import holds_on
from approvals.domain.records import Erasure, LegalHold, Run
from approvals.domain.refusals import NotFound
from approvals.domain.state import State
from approvals.models.store import as_records, descendants, stored_state
from approvals.selectors.abridged import abridged
from approvals.selectors.preloading import abridged_state
from approvals.text.events import held
from approvals.text.timeline import lines
from audit import journal

_RUNS = 20


def visible_erasure(state: State, caller: Caller, run_id: str) -> Erasure | None:
    """Who could see the run went with it, so only those who read everything are told."""
    return state.find(Erasure, run_id) if access.reads_all(state, caller) else None


def or_erased(view: View) -> View:
    """For a run's pages."""

    @wraps(view)
    def answer(request: HttpRequest, caller: Caller, run_id: str, **arguments: Any) -> HttpResponse:
        try:
            return view(request, caller, run_id=run_id, **arguments)
        except NotFound:
            if (erasure := visible_erasure(stored_state(), caller, run_id)) is None:
                raise
        last = lines(journal.read(f"run:{run_id}", erasure.seq - 1))
        return show(request, "audit/erased", "This run was erased", 410, erasure=erasure, lines=last)

    return answer


def evidence_card(state: State, caller: Caller, run: Run) -> dict[str, Any]:
    """For the run's page. A legal hold is not shown to those whom it may concern."""
    if not access.reads_all(state, caller):
        return {}
    state = abridged_state()
    return {"holds": holds_on(state, run), "why_not_erase": Erase.why_not(state, caller, run)}


@or_erased
def erase(request: HttpRequest, caller: Caller, run_id: str) -> HttpResponse:
    state, run = read_run(caller, run_id)
    access.require_reader(state, caller)
    form = Erase(posted(request), caller, run)
    if form.submit():
        confirm(request, "You erased the run. This is what the log keeps of it.")
        return redirect(f"{reverse('admin:audit_log')}?run={run.id}")
    below = abridged(descendants(run.id).order_by("opened_at")[:_RUNS])
    context = {"run": run, "below": below, "more": descendants(run.id).count() - len(below)}
    why_not = Erase.why_not(abridged_state(), caller, run)
    return show(request, "audit/erase", "Erase the run", form.status, form=form, why_not=why_not, **context)


def _shared(caller: Caller) -> dict[str, Any]:
    state = stored_state()
    access.require_reader(state, caller)
    administers = access.is_administrator(state, caller)
    return {
        "why_not": None if administers else "Only an administrator may place or lift a hold.",
        "retention": state.portal().audit.retention,
    }


def hold_list(request: HttpRequest, caller: Caller) -> HttpResponse:
    shared = _shared(caller)
    page = paged(request, models.LegalHold.objects.order_by(F("lifted_at").desc(nulls_first=True), "-placed_at"), 50)
    holds = [(hold, held(hold.subject)) for hold in as_records(page)]
    return show(request, "audit/holds", "Retention and legal holds", page=page, holds=holds, **shared)


def place(request: HttpRequest, caller: Caller) -> HttpResponse:
    shared = _shared(caller)
    form = PlaceHold(posted(request), caller, request.GET.get("run", ""))
    if form.submit():
        confirm(request, "You placed a legal hold.")
        return redirect("admin:legal_holds")
    return show(request, "audit/place_hold", "Place a legal hold", form.status, form=form, **shared)


def lift(request: HttpRequest, caller: Caller, hold_id: str) -> HttpResponse:
    shared, hold = _shared(caller), stored_state().find(LegalHold, hold_id)
    if hold is None:
        raise NotFound("legal hold")
    form = LiftHold(posted(request), caller, hold)
    if form.submit():
        confirm(request, "The legal hold is lifted.")
        return redirect("admin:legal_holds")
    if hold.lifted_at:
        shared["why_not"] = "It has been lifted already."
    return show(
        request, "audit/lift_hold", "Lift a legal hold", form.status, form=form, on=held(hold.subject), **shared
    )
