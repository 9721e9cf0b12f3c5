"""Destinations and deliveries. Administrators change them, and auditors read them."""

from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.db.models import Case, Q, Value, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.views.decorators.debug import sensitive_post_parameters

from approvals import access, models
from approvals.access import Caller
from approvals.actions import outbox
from approvals.actions.destinations import Holder
from approvals.admin.forms.destinations import AddDestination, RemoveDestination
from approvals.admin.pages import confirm, paged, show, text_in
from approvals.admin.queries import destinations
from approvals.browsers import posted
from approvals.contract.refusals import Forbidden, NotFound
from approvals.contract.state import Agent, Destination, Person
from approvals.models.store import records, stored_world

_ROWS = 25
_RECENT = timedelta(days=14)


def _shared(caller: Caller) -> dict[str, Any]:
    world = stored_world()
    if not access.reads_all(world, caller):
        raise Forbidden("Only administrators and auditors may see where notifications go.")
    administers = access.is_administrator(world, caller)
    return {
        "why_not": None if administers else "Only an administrator may change these.",
        "under_way": destinations.under_way().exists(),
    }


def destination_list(request: HttpRequest, caller: Caller) -> HttpResponse:
    shared = _shared(caller)
    if request.method == "POST":
        outbox.send_test(caller, text_in(request.POST, "test"))
        return redirect(request.get_full_path())
    active = records(models.Person.objects.filter(is_active=True).order_by("username"))
    people = paged(request, active, _ROWS, "people")
    agents = paged(request, records(models.Agent.objects.order_by("name")), _ROWS, "agents")
    return show(
        request,
        "notifications/destinations",
        "Notifications",
        people=people,
        agents=agents,
        people_routes=list(zip(people, destinations.routes(list(people)), strict=True)),
        agent_routes=list(zip(agents, destinations.routes(list(agents)), strict=True)),
        audit_routes=destinations.routes([stored_world().portal()])[0],
        unreachable=[person.username for person in active if not person.all_destinations],
        **shared,
    )


def delivery_list(request: HttpRequest, caller: Caller) -> HttpResponse:
    shared = _shared(caller)
    if request.method == "POST":
        if outbox.send_again(caller, text_in(request.POST, "again")):
            messages.success(request, "It is queued again.")
        else:
            messages.info(request, "Nothing changed: it has arrived meanwhile.")
        return redirect(request.get_full_path())
    failures_first = Case(When(Q(error="") | Q(state="dropped"), then=Value(1)), default=Value(0))
    recent = models.Delivery.objects.filter(Q(created_at__gt=timezone.now() - _RECENT) | Q(due_at__isnull=False))
    page = paged(request, recent.order_by(failures_first, "-created_at", "id"), 2 * _ROWS)
    return show(request, "notifications/deliveries", "Deliveries", page=page, days=_RECENT.days, **shared)


def _held(caller: Caller, holder: Holder, name: str) -> tuple[Destination, ...]:
    world = stored_world()
    access.require_administrator(world, caller)
    if holder == "audit":
        return world.portal().audit.notify
    found = world.find(Person, name) if holder == "person" else world.find(Agent, name)
    if found is None:
        raise NotFound(holder)
    return found.settings.notify


def _called(holder: Holder, name: str) -> str:
    return "the audit log" if holder == "audit" else name


@sensitive_post_parameters()
def add(request: HttpRequest, caller: Caller, holder: Holder, name: str = "log") -> HttpResponse:
    form = AddDestination(posted(request), caller, holder, name, _held(caller, holder, name))
    if not form.submit():
        return show(request, "notifications/add", "Add a destination", form.status, form=form)
    if form.secret:
        # In this answer and nowhere else: a redirect would have to keep it in a cookie or the session.
        return show(request, "notifications/secret", "Copy the webhook's secret", form=form)
    shared = " That URL is in use already, and keeps its secret." if form.shares_secret else ""
    confirm(request, f"You added a destination for {_called(holder, name)}.{shared} Send a test to see that it works.")
    return redirect("admin:notifications")


def remove(request: HttpRequest, caller: Caller, holder: Holder, name: str = "log") -> HttpResponse:
    held = _held(caller, holder, name)
    destination = next((d for d in held if d.id == request.GET.get("destination")), None)
    if destination is None:
        raise NotFound("destination")
    form = RemoveDestination(posted(request), caller, holder, name, destination)
    if form.submit():
        confirm(request, f"You removed a destination of {_called(holder, name)}.")
        return redirect("admin:notifications")
    return show(request, "notifications/remove", "Remove a destination", form.status, form=form)
