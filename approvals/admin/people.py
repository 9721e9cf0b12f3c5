"""People. Administrators change them, and auditors read."""

from typing import Any, get_args

from django.conf import settings
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import URLPattern, reverse
from django.utils import timezone

from approvals import access, models
from approvals.access import Caller
from approvals.admin.changelists import ChoiceFilter, ReadOnlyAdmin
from approvals.admin.forms.people import (
    AddPerson,
    ComeBack,
    ConfirmHolder,
    Deactivate,
    EditPerson,
    GoAway,
    Invite,
    Reactivate,
    ResetSecondFactor,
)
from approvals.admin.pages import caller_of, confirm, route, show
from approvals.browsers import posted
from approvals.commands import accounts
from approvals.commands.people import sponsors, why_not_step_down
from approvals.domain import events
from approvals.domain.records import Person, Role
from approvals.domain.refusals import NotFound
from approvals.domain.state import State
from approvals.domain.team.waits import why_not_confirm
from approvals.models.store import stored_state
from approvals.signin import people as signin
from approvals.signin.pages import ways_in
from approvals.text.html import listing, pill, say
from audit.models import Entry

_ROUTINE = (events.PersonSignedIn.TYPE, events.PersonSignedOut.TYPE, events.PersonSignInFailed.TYPE)


class RoleFilter(ChoiceFilter):
    title = parameter_name = "role"
    values = get_args(Role)

    def matching(self, rows: QuerySet[Any], value: str) -> QuerySet[Any]:
        return rows.filter(**{f"is_{value}": True})


@admin.register(models.Person)
class PersonAdmin(ReadOnlyAdmin):
    path, heading, icon = "people/", "People", "user-group"
    about = "Who may sign in, and what they may do."
    when_empty = "An administrator adds people."
    list_display = ("person", "roles", "standing", "signs_in_by")
    list_filter = (RoleFilter,)
    search_fields = ("username", "email", "memberships__group")
    search_help_text = "Name, email or group"
    ordering = ("-is_active", "username")

    def visible(self, state: State, caller: Caller) -> QuerySet[Any]:
        access.require_reader(state, caller)
        return models.Person.objects.all()

    def prepare(self, request: HttpRequest, rows: list[Any]) -> None:
        methods = signin.methods(caller_of(request))
        owners = {*models.Agent.objects.in_use().filter(owner__is_active=False).values_list("owner", flat=True)}
        owners |= {*models.Run.objects.filter(active=True, owner__is_active=False).values_list("owner", flat=True)}
        for row in rows:
            row.ways, row.has_left_work = methods.get(row.username), row.username in owners

    def page_of(self, row: models.Person) -> str:
        return reverse("admin:person", args=[row.username])

    def pages(self) -> list[URLPattern]:
        return [
            route("-/add/", add, "person_add"),  # under "-/", because a person may be named "add"
            route("<name>/", person_page, "person"),
            route("<name>/edit/", edit, "person_edit"),
            route("<name>/invite/", invite, "person_invite"),
            route("<name>/second-factor/", reset_second_factor, "person_second_factor"),
            route("<name>/confirm/", confirm_holder, "person_confirm"),
            route("<name>/deactivate/", deactivate, "person_deactivate"),
            route("<name>/reactivate/", reactivate, "person_reactivate"),
            route("<name>/away/", away, "away", back=False),
            route("<name>/back/", away, "back", back=True),
        ]

    @admin.display(ordering="username")
    def person(self, row: Any) -> str:
        caution = say('<span class="below caution">Still owns agents or open runs.</span>') if row.has_left_work else ""
        return say('{}<span class="below">{}</span>{}', row.username, row.email, caution)

    def roles(self, row: models.Person) -> str:
        roles = ", ".join(row.record.settings.roles).capitalize() or "No role"
        return say("{} · in {}", roles, listing(row.groups)) if row.groups else roles

    @admin.display(description="Status", ordering="is_active")
    def standing(self, row: models.Person) -> str:
        is_away = row.away and timezone.now() < row.away.until
        return pill("deactivated" if not row.is_active else "away" if is_away else "active")

    def signs_in_by(self, row: Any) -> str:
        return render_to_string("portal/people/ways.html", {"ways": row.ways, "person": row.record})


def person_page(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    state = stored_state()
    access.require_reader(state, caller)
    person, now = _person(name), timezone.now()
    changes = Entry.objects.filter(stream=f"person:{name}").exclude(type__in=_ROUTINE).select_related("payload")
    agents = models.Agent.objects.in_use().order_by("name")
    return show(
        request,
        "people/person",
        name,
        person=person,
        ways=signin.methods(caller)[name],
        waits=person.waits_at(now),
        why_not_confirm=why_not_confirm(state.get(Person, caller.name), sponsors(caller, now), person, now),
        last_sign_in=accounts.person_named(name).last_login,
        owns=agents.filter(owner=name),
        backs_up=agents.filter(Q(backups__person=name) | Q(backups__group__in=person.groups)).distinct(),
        open_runs=models.Run.objects.filter(owner=name, active=True).count(),
        irreplaceable=why_not_step_down(state, caller, name),
        changes=changes.order_by("-seq")[:20],
    )


def add(request: HttpRequest, caller: Caller) -> HttpResponse:
    access.require_administrator(stored_state(), caller)
    form = AddPerson(posted(request), caller, request)
    if not form.submit():
        return show(request, "people/form", "Add a person", form.status, form=form, provider=settings.AGENTPAUSE_OIDC)
    name = form.cleaned_data["username"]
    return _invited(request, name, form.invitation) if form.invitation else _done(request, name, f"You added {name}.")


def edit(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    person = _managed(caller, name)
    form = EditPerson(posted(request), caller, person)
    if form.submit():
        return _done(request, name, f"You saved {name}.")
    context = {"person": person, "provider": settings.AGENTPAUSE_OIDC, "linked": signin.methods(caller)[name].sso}
    return show(request, "people/form", f"Edit {name}", form.status, form=form, **context)


def invite(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    person, ways = _managed(caller, name), signin.methods(caller)[name]
    form = Invite(posted(request), caller, name, request, ways)
    if form.submit():
        return _invited(request, name, form.invitation)
    context = {"person": person, "ways": ways, **ways_in()}
    return show(request, "people/invite", f"Invite {name}", form.status, form=form, **context)


def reset_second_factor(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    person, form = _managed(caller, name), ResetSecondFactor(posted(request), caller, name)
    if form.submit():
        return _done(request, name, f"You reset the second factor of {name}.")
    title = f"Reset the second factor of {name}"
    return show(request, "people/second_factor", title, form.status, form=form, person=person)


def confirm_holder(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    person = _managed(caller, name)
    form = ConfirmHolder(posted(request), caller, person)
    if form.submit():
        return _done(request, name, f"The votes of {name} no longer wait.")
    context = {"person": person, "waits": person.waits_at(timezone.now())}
    return show(request, "people/confirm", f"Confirm that {name} holds this account", form.status, form=form, **context)


def deactivate(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    """For someone who is deactivated already, this hands on what they still own."""
    person = _managed(caller, name)
    title = f"Deactivate {name}" if person.is_active else f"Hand on what {name} owns"
    if refusal := why_not_step_down(stored_state(), caller, name):
        return show(request, "refused", f"{name} cannot be deactivated", 409, why=refusal.detail)
    form = Deactivate(posted(request), caller, person)
    if form.submit():
        inherited = f" {form.heir} has their agents and open runs." if form.heir else ""
        return _done(request, name, f"{name} is deactivated.{inherited}")
    return show(request, "people/deactivate", title, form.status, form=form, person=person)


def reactivate(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    person, form = _managed(caller, name), Reactivate(posted(request), caller, name)
    if form.submit():
        return _done(request, name, f"{name} is active again.")
    return show(request, "people/reactivate", f"Reactivate {name}", form.status, form=form, person=person)


def _person(name: str) -> Person:
    person = stored_state().find(Person, name)
    if person is None:
        raise NotFound("person")
    return person


def _managed(caller: Caller, name: str) -> Person:
    access.require_administrator(stored_state(), caller)
    return _person(name)


def _invited(request: HttpRequest, name: str, invitation: signin.Invitation) -> HttpResponse:
    if invitation.emailed:
        return _done(request, name, f"An invitation is on its way to {name}.")
    return show(request, "people/invitation", f"Pass this link on to {name}", name=name, invitation=invitation)


def _done(request: HttpRequest, name: str, said: str) -> HttpResponse:
    confirm(request, said)
    return redirect("admin:person", name)


def away(request: HttpRequest, caller: Caller, name: str, back: bool) -> HttpResponse:
    state = stored_state()
    access.require_self_or_administrator(state, caller, name)
    person = state.find(Person, name)
    if person is None:
        raise NotFound("person")
    myself = name == caller.name
    leave_to = reverse("admin:index" if myself else "admin:notifications")
    form = (ComeBack if back else GoAway)(posted(request), caller, person)
    where = "back" if back else "away"
    if form.submit():
        confirm(request, f"{'You are' if myself else f'{name} is'} marked as {where}.")
        return redirect(leave_to)
    title = f"I am {where}" if myself else f"Mark {name} as {where}"
    return show(request, "away", title, form.status, form=form, person=person, back=back, cancel=leave_to)
