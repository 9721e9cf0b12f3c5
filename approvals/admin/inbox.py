"""The inbox, and the page on which a person acknowledges an escalation."""

from collections.abc import Iterable
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from approvals import access, models
from approvals.access import Caller
from approvals.admin.controls import buttons
from approvals.admin.forms.commands import CommandForm
from approvals.admin.pages import confirm, enforce_deadlines, inbox_of, paged, show, signs_of, team_state
from approvals.browsers import posted
from approvals.commands.control import Resume
from approvals.commands.decisions import Acknowledge
from approvals.commands.dormancy import ExtendBudget
from approvals.domain.records import Person, Step
from approvals.models.store import stored_state
from approvals.selectors import lookups
from approvals.selectors.abridged import abridged
from approvals.selectors.inbox_rows import Request
from approvals.selectors.sleeps import Sleeps
from approvals.selectors.waiting import AGES, Filters, Group, Sorted

_ROWS, _SAMPLES = 20, 3
_REMEDIES = {"budget_spent": (ExtendBudget, Resume), "sleep_refused": (Resume,)}


def inbox_page(request: HttpRequest, caller: Caller) -> HttpResponse:
    enforce_deadlines(request)
    state, inbox, filters = team_state(request), inbox_of(request), Filters.of(request.GET)
    waiting = Sorted(inbox.requests if inbox.counts["requests"] else inbox.requests.none(), filters)
    groups = paged(request, waiting.groups, _ROWS, "requests")
    # Each is a page of row numbers until its rows are read.
    pages: dict[str, Page[Any]] = {
        name: Paginator(range(count), _ROWS).get_page(request.GET.get(name))
        for name, count in inbox.counts.items()
        if count and name != "requests"
    }
    wanted = {name: getattr(inbox, name)[page[0] : page[-1] + 1] for name, page in pages.items()}
    sleepers = abridged(wanted.pop("sleepers", inbox.sleepers.none()))
    rows = inbox.rows({"requests": samples_of(groups), **wanted}) | {"sleepers": sleepers}
    for name, page in pages.items():
        page.object_list = rows[name]
    groups.object_list = sampled(groups, filters, rows["requests"])
    return show(
        request,
        "inbox",
        "Inbox",
        inbox=inbox,
        waiting=waiting,
        ages={name: label for name, (label, *_) in AGES.items()},
        requests=groups,
        sections=pages,
        me=state.get(Person, caller.name),
        no_agents=access.is_administrator(state, caller) and not signs_of(request).agent,
    )


def samples_of(groups: Iterable[Group]) -> QuerySet[models.Approval]:
    return models.Approval.objects.filter(token__in=[token for group in groups for token in group.tokens[:_SAMPLES]])


def sampled(groups: Iterable[Group], filters: Filters, requests: list[Request]) -> list[Any]:
    """Each group becomes its link, its size and its first few requests."""
    loaded = {one.approval.token: one for one in requests}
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
