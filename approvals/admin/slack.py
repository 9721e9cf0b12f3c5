"""Setting the Slack app up, and linking one's own account to it."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from approvals import access, models
from approvals.access import Caller
from approvals.admin.pages import confirm, show
from approvals.commands import preferences
from approvals.domain.records import Person
from approvals.models.store import stored_state
from approvals.slack import api, links


def connection(request: HttpRequest, caller: Caller) -> HttpResponse:
    is_test = request.method == "POST"
    (access.require_administrator if is_test else access.require_reader)(stored_state(), caller)
    return show(
        request,
        "notifications/slack",
        "Slack",
        has_slack=api.is_set_up(),
        results=api.check() if is_test and api.is_set_up() else None,
        manifest=api.MANIFEST.read_text(),
        linked=models.Person.objects.exclude(slack=None).order_by("username").values_list("username", "slack"),
    )


def link(request: HttpRequest, caller: Caller) -> HttpResponse:
    if "unlink" in request.POST:
        preferences.unlink_slack(caller)
        confirm(request, "You unlinked your Slack account.")
        return redirect("admin:preferences")
    return show(
        request,
        "notifications/slack_link",
        "My Slack account",
        has_slack=api.is_set_up(),
        person=stored_state().get(Person, caller.name),
        command=request.method == "POST" and api.is_set_up() and f"/agentpause link {links.new_code(caller.name)}",
        minutes=links.MINUTES,
    )
