"""People. Administrators change them, and auditors read."""

from django.conf import settings
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from approvals import access, models
from approvals.access import Caller
from approvals.actions import accounts
from approvals.actions.people import why_not_step_down
from approvals.admin.forms.departures import Deactivate
from approvals.admin.forms.people import AddPerson, EditPerson, Invite, Reactivate, ResetSecondFactor
from approvals.admin.pages import confirm, paged, show, text_in
from approvals.browsers import posted
from approvals.contract import events
from approvals.contract.refusals import NotFound
from approvals.contract.state import Person
from approvals.models.store import records, stored_world
from approvals.signin import people as signin
from approvals.signin.views.base import ways_in
from audit.models import Entry

_ROUTINE = (events.PersonSignedIn.TYPE, events.PersonSignedOut.TYPE, events.PersonSignInFailed.TYPE)


def person_list(request: HttpRequest, caller: Caller) -> HttpResponse:
    access.require_reader(stored_world(), caller)
    sought = text_in(request.GET, "q").strip()
    in_group = models.Person.objects.filter(memberships__group__icontains=sought)
    rows = models.Person.objects.filter(Q(username__icontains=sought) | Q(email__icontains=sought) | Q(pk__in=in_group))
    page, methods = paged(request, rows.order_by("-is_active", "username"), 50), signin.methods(caller)
    people = [(person, methods.get(person.username)) for person in records(page)]
    ownerless = {*models.Agent.objects.filter(owner__is_active=False).values_list("owner", flat=True)}
    ownerless |= {*models.Run.objects.filter(active=True, owner__is_active=False).values_list("owner", flat=True)}
    return show(request, "people/list", "People", page=page, people=people, sought=sought, ownerless=ownerless)


def person_page(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    world = stored_world()
    access.require_reader(world, caller)
    person = _person(name)
    changes = Entry.objects.filter(stream=f"person:{name}").exclude(type__in=_ROUTINE).select_related("payload")
    return show(
        request,
        "people/person",
        name,
        person=person,
        ways=signin.methods(caller)[name],
        last_sign_in=accounts.person_named(name).last_login,
        owns=models.Agent.objects.filter(owner=name).order_by("name"),
        backs_up=models.Agent.objects.filter(backups__person=name).order_by("name"),
        open_runs=models.Run.objects.filter(owner=name, active=True).count(),
        irreplaceable=why_not_step_down(world, caller, name),
        changes=changes.order_by("-seq")[:20],
    )


def add(request: HttpRequest, caller: Caller) -> HttpResponse:
    access.require_administrator(stored_world(), caller)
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
        return _done(request, name, f"You removed the authenticator app of {name}.")
    title = f"Reset the second factor of {name}"
    return show(request, "people/second_factor", title, form.status, form=form, person=person)


def deactivate(request: HttpRequest, caller: Caller, name: str) -> HttpResponse:
    """For someone who is deactivated already, this hands on what they still own."""
    person = _managed(caller, name)
    title = f"Deactivate {name}" if person.is_active else f"Hand on what {name} owns"
    if refusal := why_not_step_down(stored_world(), caller, name):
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
    person = stored_world().find(Person, name)
    if person is None:
        raise NotFound("person")
    return person


def _managed(caller: Caller, name: str) -> Person:
    access.require_administrator(stored_world(), caller)
    return _person(name)


def _invited(request: HttpRequest, name: str, invitation: signin.Invitation) -> HttpResponse:
    if invitation.emailed:
        return _done(request, name, f"An invitation is on its way to {name}.")
    return show(request, "people/invitation", f"Pass this link on to {name}", name=name, invitation=invitation)


def _done(request: HttpRequest, name: str, said: str) -> HttpResponse:
    confirm(request, said)
    return redirect("admin:person", name)
