"""The inbox, and the page on which a person acknowledges an escalation."""

from collections.abc import Callable
from typing import Any

from django.core.paginator import Page
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from approvals import access, models
from approvals.access import Caller
from approvals.admin.controls import buttons
from approvals.admin.forms.commands import CommandForm
from approvals.admin.pages import confirm, inbox_of, paged, show
from approvals.browsers import posted
from approvals.commands import deadlines
from approvals.commands.control import Resume
from approvals.commands.decisions import Acknowledge
from approvals.commands.dormancy import ExtendBudget
from approvals.domain.records import Person, Step
from approvals.models.store import stored_state
from approvals.selectors import lookups
from approvals.selectors.abridged import abridged
from approvals.selectors.inbox import as_requests, dormant_runs_for_safety_contact, with_runs, with_subjects
from approvals.selectors.sleeps import Sleeps

_ROWS = 20
_REMEDIES = {"budget_spent": (ExtendBudget, Resume), "sleep_refused": (Resume,)}


def inbox_page(request: HttpRequest, caller: Caller) -> HttpResponse:
    state = stored_state()
    deadlines.enforce(access.visible_runs(state, caller))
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
        sleepers=section(dormant_runs_for_safety_contact(caller).order_by("due_at", "id"), abridged, "sleepers"),
        me=state.get(Person, caller.name),
        voted=section(inbox.voted, as_requests, "voted"),
        no_agents=access.is_administrator(state, caller) and not models.Agent.objects.exists(),
    )


def acknowledge(request: HttpRequest, caller: Caller, escalation_id: str) -> HttpResponse:
    state = stored_state()
    escalation = access.escalation_for(state, caller, escalation_id)
    form = CommandForm(posted(request), caller, escalation.id, Acknowledge)
    if form.submit():
        confirm(request, form.success)
        return redirect("admin:inbox")
    state = stored_state()  # someone else may have come first
    run, escalation = state.run(escalation.run), access.escalation_for(state, caller, escalation_id)
    sleeps = Sleeps.of(state, run)
    remedies = _REMEDIES.get(escalation.kind, ()) if sleeps.refused else ()
    return show(
        request,
        "acknowledge",
        "Obligation" if escalation.kind == "obligation" else "Escalation",
        form.status,
        form=form,
        escalation=escalation,
        step=state.find(Step, run.id, escalation.subject),
        acknowledged=lookups.acknowledgement(escalation),
        run=run,
        sleeps=sleeps,
        controls=buttons(state, caller, run, remedies),
    )
