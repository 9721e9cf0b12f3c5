from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from approvals import access
from approvals.access import Caller
from approvals.admin.forms.away import ComeBack, GoAway
from approvals.admin.pages import confirm, show
from approvals.browsers import posted
from approvals.contract.refusals import NotFound
from approvals.contract.state import Person
from approvals.models.store import stored_world


def away(request: HttpRequest, caller: Caller, name: str, back: bool) -> HttpResponse:
    world = stored_world()
    access.require_self_or_administrator(world, caller, name)
    person = world.find(Person, name)
    if person is None:
        raise NotFound("person")
    myself = name == caller.name
    leave_to = reverse("admin:index" if myself else "admin:notifications")
    form = (ComeBack if back else GoAway)(posted(request), caller, person)
    state = "back" if back else "away"
    if form.submit():
        confirm(request, f"{'You are' if myself else f'{name} is'} marked as {state}.")
        return redirect(leave_to)
    title = f"I am {state}" if myself else f"Mark {name} as {state}"
    return show(request, "away", title, form.status, form=form, person=person, back=back, cancel=leave_to)
