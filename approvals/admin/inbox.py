"""The inbox, and the page on which a person acknowledges an escalation."""

from collections.abc import Callable
from typing import Any

from django.core.paginator import Page
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from approvals import access, models
from approvals.access import Caller
from approvals.admin.controls import buttons
from approvals.admin.forms.commands import CommandForm
from approvals.admin.pages import confirm, inbox_of, paged, show, team_state
from approvals.browsers import posted
from approvals.commands import deadlines
from approvals.commands.control import Resume
from approvals.commands.decisions import Acknowledge
from approvals.commands.dormancy import ExtendBudget
from approvals.domain.records import Person, Step
from approvals.models.store import stored_state
from approvals.selectors import lookups
from approvals.selectors.abridged import abridged
from approvals.selectors.inbox import as_requests, dormant_runs_for_safety_contact, in_order, with_runs, with_subjects
from approvals.selectors.sleeps import Sleeps
from approvals.selectors.waiting import AGES, Filters, Group, Sorted

_ROWS, _SAMPLES = 20, 3
_REMEDIES = {"budget_spent": (ExtendBudget, Resume), "sleep_refused": (Resume,)}


def inbox_page(request: HttpRequest, caller: Caller) -> HttpResponse:
    state = team_state(request)
    deadlines.enforce(access.visible_runs(state, caller))
    inbox = inbox_of(request)

    def section(rows: QuerySet[Any], load: Callable[[Any], list[Any]], parameter: str) -> Page[Any]:
        return paged(request, rows, _ROWS, parameter, load)

    waiting = Sorted(inbox.requests, Filters.of(request.GET))
    return show(
        request,
        "inbox",
        "Inbox",
        inbox=inbox,
        waiting=waiting,
        ages={name: label for name, (label, *_) in AGES.items()},
        requests=_with_samples(paged(request, waiting.groups, _ROWS, "requests"), waiting.filters),
        unknown=section(inbox.unknown, with_runs, "unknown"),
        escalations=section(inbox.escalations, with_subjects, "escalations"),
        obligations=section(inbox.obligations, with_subjects, "obligations"),
        standing_in=section(inbox.standing_in, as_requests, "standing_in"),
        sleepers=section(dormant_runs_for_safety_contact(caller).order_by("due_at", "id"), abridged, "sleepers"),
        me=state.get(Person, caller.name),
        voted=section(inbox.voted, as_requests, "voted"),
        no_agents=access.is_administrator(state, caller) and not models.Agent.objects.exists(),
    )


def _with_samples(page: Page[Any], filters: Filters) -> Page[Any]:
    page.object_list = sampled(list(page), filters)
    return page


def sampled(groups: list[Group], filters: Filters) -> list[Any]:
    """Each group becomes its link, its size and its first few requests."""
    loaded = {one.approval.token: one for one in in_order([t for group in groups for t in group.tokens[:_SAMPLES]])}
    return [
        (link_to(group, filters), group, samples)
        for group in groups
        if (samples := [loaded[token] for token in group.tokens[:_SAMPLES] if token in loaded])
    ]


def link_to(group: Group, filters: Filters) -> str:
    """The filters go along, so that the next request after a decision is the next of those."""
    if group.likeness:
        return reverse("admin:group", query={**filters.given, "like": group.likeness})
    return reverse("admin:decision", args=group.tokens, query=filters.given)


def on_to_the_next(request: HttpRequest, caller: Caller, said: str) -> HttpResponse:
    """After a decision. `said` tells what it did."""
    filters = Filters.of(request.GET)
    if not (groups := Sorted(inbox_of(request).requests, filters).groups):
        confirm(request, said)
        return redirect(reverse("admin:inbox", query=filters.given))
    confirm(request, f"{said} This is the next {'group' if groups[0].likeness else 'request'}.")
    return redirect(link_to(groups[0], filters))


def neighbour(request: HttpRequest, caller: Caller, step: int) -> HttpResponse:
    """Leads to the request after or before the one that `from` names, and past either end to the inbox."""
    filters = Filters.of(request.GET)
    tokens = [token for group in Sorted(inbox_of(request).requests, filters).groups for token in group.tokens]
    index = tokens.index(token) + step if (token := request.GET.get("from", "")) in tokens else 0
    if 0 <= index < len(tokens):
        return redirect(link_to(Group(None, [tokens[index]]), filters))
    return redirect(reverse("admin:inbox", query=filters.given))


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
