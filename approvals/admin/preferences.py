"""The page on which a person chooses how they are notified."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from approvals.access import Caller
from approvals.admin.forms.preferences import ChoosePreferences
from approvals.admin.pages import confirm, show
from approvals.browsers import posted
from approvals.domain.records import Person
from approvals.models.store import stored_state
from approvals.slack import api


def edit(request: HttpRequest, caller: Caller) -> HttpResponse:
    person = stored_state().get(Person, caller.name)
    form = ChoosePreferences(posted(request), caller, person)
    if form.submit():
        confirm(request, "You saved how you are notified.")
        return redirect("admin:preferences")
    context = {"form": form, "person": person, "has_slack": api.is_set_up()}
    return show(request, "notifications/preferences", "My notifications", form.status, **context)
