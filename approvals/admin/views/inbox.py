from collections.abc import Callable
from typing import Any, get_args

from django.core.paginator import Page
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from approvals import access, models
from approvals.access import Caller
from approvals.actions import deadlines, lookups
from approvals.admin.forms.controls import Resume
from approvals.admin.forms.decisions import Acknowledge
from approvals.admin.forms.sleeps import ExtendBudget
from approvals.admin.pages import confirm, paged, show, stretch
from approvals.admin.queries.abridged import abridged
from approvals.admin.queries.inbox import as_requests, inbox_of, sleepers_minded_by, with_runs, with_subjects
from approvals.admin.queries.sleeps import Sleeps
from approvals.admin.queries.subjects import steps_at
from approvals.admin.queries.visible_history import VisibleHistory
from approvals.admin.views.controls import buttons
from approvals.admin.words.outlooks import status_of
from approvals.browsers import posted
from approvals.contract.state import Approval, Person, Run, Step
from approvals.contract.state.steps import ApprovalStatus
from approvals.models.store import stored_world

_CLOSED = [status for status in get_args(ApprovalStatus) if status != "pending"]
_ROWS = 20
_REMEDIES = {"budget_spent": (ExtendBudget, Resume), "sleep_refused": (Resume,)}


def inbox_page(request: HttpRequest, caller: Caller) -> HttpResponse:
    world = stored_world()
    deadlines.enforce(access.visible_runs(world, caller))
    inbox = inbox_of(request)

    def section(rows: QuerySet[Any], load: Callable[[Any], list[Any]], parameter: str) -> Page[Any]:
        page = paged(request, rows, _ROWS, parameter)
        page.object_list = load(page.object_list) if page.paginator.count else []
        return page

    return show(
        request,
        "inbox",
        "Inbox",
        inbox=inbox,
        requests=section(inbox.requests, as_requests, "requests"),
        unknown=section(inbox.unknown, with_runs, "unknown"),
        escalations=section(inbox.escalations, with_subjects, "escalations"),
        obligations=section(inbox.obligations, with_subjects, "obligations"),
        standing_in=section(inbox.standing_in, as_requests, "standing_in"),
        sleepers=section(sleepers_minded_by(caller).order_by("due_at", "id"), abridged, "sleepers"),
        me=world.get(Person, caller.name),
        voted=section(inbox.voted, as_requests, "voted"),
        no_agents=access.is_administrator(world, caller) and not models.Agent.objects.exists(),
    )


def past_decisions(request: HttpRequest, caller: Caller) -> HttpResponse:
    world = stored_world()
    deadlines.enforce(access.visible_runs(world, caller))
    status = request.GET.get("status")
    rows = VisibleHistory(world, caller).closed_approvals()
    if status in _CLOSED:
        rows = rows.filter(status=status)
    page = stretch(request, rows.order_by("-closed_at", "token"), 50, _with_statuses)
    return show(request, "decisions", "Decisions", page=page, statuses=_CLOSED, chosen=status)


def _with_statuses(rows: QuerySet[models.Approval]) -> list[tuple[Approval, Run, str]]:
    found, world = with_runs(rows), stored_world()
    steps = steps_at((approval.run, approval.key) for approval, _ in found)
    return [
        (one, run, status_of(world, one, steps[one.run, one.key])) for one, run in found if (one.run, one.key) in steps
    ]


def acknowledge(request: HttpRequest, caller: Caller, escalation_id: str) -> HttpResponse:
    world = stored_world()
    escalation = access.escalation_for(world, caller, escalation_id)
    form = Acknowledge(posted(request), caller, escalation)
    if form.submit():
        confirm(request, "The escalation is off the list.")
        return redirect("admin:inbox")
    world = stored_world()  # someone else may have come first
    run, escalation = world.run(escalation.run), access.escalation_for(world, caller, escalation_id)
    sleeps = Sleeps.of(world, run)
    remedies = _REMEDIES.get(escalation.kind, ()) if sleeps.refused else ()
    return show(
        request,
        "acknowledge",
        "Obligation" if escalation.kind == "obligation" else "Escalation",
        form.status,
        form=form,
        escalation=escalation,
        step=world.find(Step, run.id, escalation.subject),
        acknowledged=lookups.acknowledgement(escalation),
        run=run,
        sleeps=sleeps,
        controls=buttons(world, caller, run, remedies),
    )
