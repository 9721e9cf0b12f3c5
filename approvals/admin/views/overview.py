"""The first page: what needs me, and how my agents are doing."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from approvals import access, models
from approvals.access import Caller
from approvals.actions import deadlines
from approvals.admin.needs import needs_for
from approvals.admin.pages import show
from approvals.models.store import stored_world


def overview(request: HttpRequest, caller: Caller) -> HttpResponse:
    world = stored_world()
    if access.is_administrator(world, caller) and not models.Agent.objects.exists():
        return redirect("admin:start")
    deadlines.enforce(access.visible_runs(world, caller))
    return show(request, "overview", "Overview", needs=needs_for(request))
