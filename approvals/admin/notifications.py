"""Destinations and deliveries. Administrators change them, and auditors read them."""

from datetime import timedelta
from typing import Any

from django.contrib import admin, messages
from django.db.models import Case, Q, QuerySet, When
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.utils import timezone
from django.views.decorators.debug import sensitive_post_parameters

from approvals import access, models
from approvals.access import Caller
from approvals.admin import health
from approvals.admin.changelists import ReadOnlyAdmin, choice_filter
from approvals.admin.forms.destinations import AddDestination, RemoveDestination
from approvals.admin.pages import caller_of, confirm, paged, show, text_in
from approvals.browsers import posted
from approvals.commands import outbox
from approvals.commands.destinations import Holder
from approvals.domain.records import Agent, Destination, Person
from approvals.domain.refusals import Forbidden, NotFound
from approvals.domain.state import State
from approvals.models.store import as_records, stored_state
from approvals.text import times
from approvals.text.html import pill, say

_ROWS = 25
_RECENT = timedelta(days=14)


def _shared(caller: Caller) -> dict[str, Any]:
    state = stored_state()
    if not access.reads_all(state, caller):
        raise Forbidden("Only administrators and auditors may see where notifications go.")
    administers = access.is_administrator(state, caller)
    return {
        "why_not": None if administers else "Only an administrator may change these.",
        "under_way": health.under_way().exists(),
    }


def destination_list(request: HttpRequest, caller: Caller) -> HttpResponse:
    shared = _shared(caller)
    if request.method == "POST":
        outbox.send_test(caller, text_in(request.POST, "test"))
        return redirect(request.get_full_path())
    active = as_records(models.Person.objects.filter(is_active=True).order_by("username"))
    people = paged(request, active, _ROWS, "people")
    agents = paged(request, as_records(models.Agent.objects.in_use().order_by("name")), _ROWS, "agents")
    return show(
        request,
        "notifications/destinations",
        "Notifications",
        people=people,
        agents=agents,
        people_routes=list(zip(people, health.routes(list(people)), strict=True)),
        agent_routes=list(zip(agents, health.routes(list(agents)), strict=True)),
        audit_routes=health.routes([stored_state().portal()])[0],
        unreachable=[person.username for person in active if not person.all_destinations],
        **shared,
    )


@admin.register(models.Delivery)
class DeliveryAdmin(ReadOnlyAdmin):
    path, heading, icon = "notifications/deliveries/", "Deliveries", "paper-airplane"
    tabs = (("Destinations", "notifications"), ("Deliveries", "approvals_delivery_changelist"))
    about = f"The last {_RECENT.days} days, failures first and then the newest. A repeat carries the same id."
    when_empty = "Each request and escalation appears here, once for each destination. Send a test to try one."
    list_display = ("to", "subject", "queued", "attempts")
    list_display_links = None
    list_filter = (choice_filter("state", ("pending", "held", "summarised", "sent", "failed", "unsent", "dropped")),)
    date_hierarchy = "created_at"

    def visible(self, state: State, caller: Caller) -> QuerySet[Any]:
        access.require_reader(state, caller)
        return models.Delivery.objects.filter(Q(created_at__gt=timezone.now() - _RECENT) | Q(due_at__isnull=False))

    def get_ordering(self, request: HttpRequest) -> list[Any]:
        return [Case(When(Q(error="") | Q(state="dropped"), then=1), default=0).asc(), "-created_at", "id"]

    def list_page(self, request: HttpRequest, caller: Caller, **context: Any) -> HttpResponse:
        shared = _shared(caller)
        if request.method != "POST":
            return super().list_page(request, caller, **shared)
        if outbox.send_again(caller, text_in(request.POST, "again")):
            messages.success(request, "It is queued again.")
        else:
            messages.info(request, "Nothing changed: it has arrived meanwhile.")
        return redirect(request.get_full_path())

    def prepare(self, request: HttpRequest, rows: list[Any]) -> None:
        page = {
            "csrf_token": get_token(request),
            "administers": access.is_administrator(stored_state(), caller_of(request)),
        }
        for row in rows:
            row.context = {**page, "delivery": row, "notice": row.notice}

    @admin.display(ordering="state")
    def to(self, row: models.Delivery) -> str:
        status = pill("retrying" if row.state == "pending" and row.error else row.state)
        error = say(
            '<span class="below">{}</span>' if row.state == "dropped" else '<span class="below problem">{}</span>',
            row.error,
        )
        return say("<b>{}</b> {}{}", row.destination.label, status, error if row.error else "")

    @admin.display(description="About", ordering="type")
    def subject(self, row: Any) -> str:
        return render_to_string("portal/notifications/subject.html", row.context)

    @admin.display(ordering="created_at")
    def queued(self, row: models.Delivery) -> str:
        return say("Queued {}", times.when(row.created_at))

    @admin.display(description="Tries", ordering="tries")
    def attempts(self, row: Any) -> str:
        return render_to_string("portal/notifications/tries.html", row.context)


def _held(caller: Caller, holder: Holder, name: str) -> tuple[Destination, ...]:
    state = stored_state()
    access.require_administrator(state, caller)
    if holder == "audit":
        return state.portal().audit.notify
    found = state.find(Person, name) if holder == "person" else state.find(Agent, name)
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
