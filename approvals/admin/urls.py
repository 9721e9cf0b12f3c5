from collections.abc import Callable
from typing import Any

from django.urls import URLPattern, path

from approvals.admin import setup
from approvals.admin.pages import View, page
from approvals.admin.views import agents, away, controls, decision, history, inbox, notifications, run, runs


def patterns(signed_in: Callable[[View], View]) -> list[URLPattern]:
    def route(pattern: str, view: View, name: str, **arguments: Any) -> URLPattern:
        return path(pattern, signed_in(page(view)), arguments, name=name)

    every_control = (*controls.CONTROLS, *controls.SLEEP_CONTROLS)
    return [
        path("setup/<token>/", setup.first_administrator, name="setup"),
        route("inbox/", inbox.inbox, "inbox"),
        route("escalations/<escalation_id>/", inbox.acknowledge, "escalation"),
        route("decisions/", inbox.past_decisions, "decisions"),
        route("approvals/<token>/", decision.decision, "decision"),
        route("runs/", runs.run_list, "runs"),
        route("runs/<run_id>/", run.run_page, "run"),
        route("runs/<run_id>/steps/<int:seq>/", controls.step_page, "step"),
        route("runs/<run_id>/entries/<int:seq>/", history.raw_entry, "entry"),
        route("runs/<run_id>/freezes/<int:seq>/", history.freeze, "freeze"),
        *(route(f"runs/<run_id>/{c.verb}/", controls.control, f"run_{c.verb}", kind=c) for c in every_control),
        route("agents/", agents.agent_list, "agents"),
        route("agents/<name>/", agents.agent_page, "agent"),
        route("agents/<name>/pause/", agents.switch, "agent_pause", resuming=False),
        route("agents/<name>/resume/", agents.switch, "agent_resume", resuming=True),
        route("notifications/", notifications.destination_list, "notifications"),
        route("notifications/deliveries/", notifications.delivery_list, "deliveries"),
        route("notifications/people/<name>/add/", notifications.add, "person_destination_add", holder="person"),
        route("notifications/agents/<name>/add/", notifications.add, "agent_destination_add", holder="agent"),
        route("notifications/people/<name>/remove/", notifications.remove, "person_destination_drop", holder="person"),
        route("notifications/agents/<name>/remove/", notifications.remove, "agent_destination_drop", holder="agent"),
        route("people/<name>/away/", away.away, "away", back=False),
        route("people/<name>/back/", away.away, "back", back=True),
        route("pause/", agents.switch, "pause_all", resuming=False),
        route("resume/", agents.switch, "resume_all", resuming=True),
    ]
