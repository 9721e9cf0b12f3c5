"""Deciding, watching and stopping."""

from django.urls import URLPattern

from approvals.admin.pages import Route
from approvals.admin.views import agents, controls, decision, history, inbox, overview, restores, run, runs


def patterns(route: Route) -> list[URLPattern]:
    every_control = (*controls.CONTROLS, *controls.SLEEP_CONTROLS)
    return [
        route("", overview.overview, "index"),
        route("inbox/", inbox.inbox_page, "inbox"),
        route("escalations/<escalation_id>/", inbox.acknowledge, "escalation"),
        route("decisions/", inbox.past_decisions, "decisions"),
        route("approvals/<token>/", decision.decision, "decision"),
        route("runs/", runs.run_list, "runs"),
        route("runs/<run_id>/", run.run_page, "run"),
        route("runs/<run_id>/steps/<int:seq>/", controls.step_page, "step"),
        route("runs/<run_id>/entries/<int:seq>/", history.raw_entry, "entry"),
        route("runs/<run_id>/reveal/", history.reveal, "reveal"),
        route("runs/<run_id>/freezes/<int:seq>/", history.freeze, "freeze"),
        *(route(f"runs/<run_id>/{c.verb}/", controls.control, f"run_{c.verb}", kind=c) for c in every_control),
        route("agents/", agents.agent_list, "agents"),
        route("agents/<name>/", agents.agent_page, "agent"),
        route("agents/<name>/pause/", agents.switch, "agent_pause", resuming=False),
        route("agents/<name>/resume/", agents.switch, "agent_resume", resuming=True),
        route("agents/<name>/reconcile/", restores.reconcile, "agent_reconcile"),
        route("restore/", restores.after_restore, "after_restore"),
        route("pause/", agents.switch, "pause_all", resuming=False),
        route("resume/", agents.switch, "resume_all", resuming=True),
    ]
