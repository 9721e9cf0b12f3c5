"""Retention and legal holds. Administrators place and lift holds, and auditors read them."""

from typing import Any

from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from approvals import access, models
from approvals.access import Caller
from approvals.admin.forms.holds import LiftHold, PlaceHold
from approvals.admin.pages import confirm, paged, show
from approvals.admin.words.events.erasure import held
from approvals.browsers import posted
from approvals.contract.refusals import NotFound
from approvals.contract.state import LegalHold
from approvals.models.store import records, stored_world


def _shared(caller: Caller) -> dict[str, Any]:
    world = stored_world()
    access.require_reader(world, caller)
    administers = access.is_administrator(world, caller)
    return {
        "why_not": None if administers else "Only an administrator may place or lift a hold.",
        "retention": world.portal().audit.retention,
    }


def hold_list(request: HttpRequest, caller: Caller) -> HttpResponse:
    shared = _shared(caller)
    page = paged(request, models.LegalHold.objects.order_by(F("lifted_at").desc(nulls_first=True), "-placed_at"), 50)
    holds = [(hold, held(hold.subject)) for hold in records(page)]
    return show(request, "audit/holds", "Retention and legal holds", page=page, holds=holds, **shared)


def place(request: HttpRequest, caller: Caller) -> HttpResponse:
    shared = _shared(caller)
    form = PlaceHold(posted(request), caller, request.GET.get("run", ""))
    if form.submit():
        confirm(request, "You placed a legal hold.")
        return redirect("admin:legal_holds")
    return show(request, "audit/place_hold", "Place a legal hold", form.status, form=form, **shared)


def lift(request: HttpRequest, caller: Caller, hold_id: str) -> HttpResponse:
    shared, hold = _shared(caller), stored_world().find(LegalHold, hold_id)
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
