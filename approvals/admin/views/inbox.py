from typing import get_args

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from approvals import access, models
from approvals.access import Caller
from approvals.actions import deadlines
from approvals.admin.forms.controls import Resume
from approvals.admin.forms.decisions import Acknowledge
from approvals.admin.forms.sleeps import ExtendBudget
from approvals.admin.needs import needs_for, sleepers_minded_by
from approvals.admin.pages import paged, posted, show
from approvals.admin.rest import Rest
from approvals.admin.views.controls import buttons
from approvals.contract.state import Person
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
        obligations=paged(request, needs.obligations, 25, "obligations"),
        standing_in=paged(request, needs.standing_in, 25, "standing_in"),
        sleepers=paged(request, sleepers_minded_by(caller).order_by("due_at", "id"), 25, "sleepers"),
        me=world.get(Person, caller.name),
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
    rest = Rest.of(world, run)
    remedies = (ExtendBudget, Resume) if escalation.kind == "budget_spent" and rest.refused else ()
    return show(
        request,
        "acknowledge",
        "Obligation" if escalation.kind == "obligation" else "Escalation",
        form.status,
        form=form,
        escalation=escalation,
        run=run,
        rest=rest,
        controls=buttons(world, caller, run, remedies),
    )
