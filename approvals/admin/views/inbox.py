from typing import get_args

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from approvals import access, models
from approvals.access import Caller
from approvals.actions import deadlines
from approvals.admin.forms.decisions import Acknowledge
from approvals.admin.needs import needs_for
from approvals.admin.pages import paged, posted, show
from approvals.contract.state.steps import ApprovalStatus
from approvals.models.store import stored_world

_CLOSED = [status for status in get_args(ApprovalStatus) if status != "pending"]


def inbox(request: HttpRequest, caller: Caller) -> HttpResponse:
    world = stored_world()
    deadlines.enforce(access.visible_runs(world, caller))
    needs = needs_for(request)
    return show(
        request,
        "inbox",
        "Inbox",
        needs=needs,
        requests=paged(request, needs.requests, 50),
        unknown=paged(request, needs.unknown, 25, "unknown"),
        escalations=paged(request, needs.escalations, 25, "escalations"),
        voted=paged(request, needs.voted, 25, "voted"),
        no_agents=access.is_administrator(world, caller) and not models.Agent.objects.exists(),
    )


def past_decisions(request: HttpRequest, caller: Caller) -> HttpResponse:
    world = stored_world()
    deadlines.enforce(access.visible_runs(world, caller))
    status = request.GET.get("status")
    rows = access.visible_approvals(world, caller).filter(status__in=[status] if status in _CLOSED else _CLOSED)
    page = paged(request, rows.select_related("run").order_by("-closed_at", "token"), 50)
    return show(request, "decisions", "Decisions", page=page, statuses=_CLOSED, chosen=status)


def acknowledge(request: HttpRequest, caller: Caller, escalation_id: str) -> HttpResponse:
    world = stored_world()
    escalation = access.escalation_for(world, caller, escalation_id)
    form = Acknowledge(posted(request), caller, escalation)
    if form.submit():
        messages.success(request, "The escalation is off the list.")
        return redirect("admin:inbox")
    run = world.run(escalation.run)
    return show(request, "acknowledge", "Escalation", form.status, form=form, escalation=escalation, run=run)
