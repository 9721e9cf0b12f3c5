"""The pages that hang off no list. Importing the lists' modules registers their ModelAdmins."""

from django.urls import path

from approvals.admin import (  # noqa: F401
    agents,
    approvals,
    audit_log,
    downloads,
    erasure,
    first_steps,
    grants,
    groups,
    inbox,
    notifications,
    people,
    policies,
    preferences,
    runs,
    settings,
    setup,
    slack,
    tasks,
    tokens,
)
from approvals.admin.overview.page import overview
from approvals.admin.pages import route

urlpatterns = [
    path("setup/<token>/", setup.first_administrator, name="setup"),
    route("", overview, "index"),
    route("inbox/", inbox.inbox_page, "inbox"),
    route("inbox/group/", groups.group_page, "group"),
    route("inbox/next/", inbox.neighbour, "next_request", step=1),
    route("inbox/previous/", inbox.neighbour, "previous_request", step=-1),
    route("pause/", agents.switch, "pause_all", resuming=False),
    route("resume/", agents.switch, "resume_all", resuming=True),
    route("restore/", agents.after_restore, "after_restore"),
    route("start/", first_steps.name_agent, "start"),
    route("start/<name>/", first_steps.first_call, "first_call"),
    route("budgets/", policies.budgets_page, "budgets"),
    route("policy/test/", policies.try_file, "policy_test"),
    route("settings/", settings.overview, "settings"),
    route("settings/file/", settings.download, "config_file"),
    route("settings/audit/", settings.edit_audit, "audit_settings"),
    route("settings/slack/", slack.connection, "slack"),
    route("my-notifications/", preferences.edit, "preferences"),
    route("my-notifications/slack/", slack.link, "slack_link"),
    route("notifications/", notifications.destination_list, "notifications"),
    *(
        route(f"notifications/{where}/{view.__name__}/", view, f"{holder}_destination_{view.__name__}", holder=holder)
        for holder, where in (("person", "people/<name>"), ("agent", "agents/<name>"), ("audit", "audit"))
        for view in (notifications.add, notifications.remove)
    ),
    route("audit/", audit_log.log, "audit_log"),
    route("audit/verify/", audit_log.verify, "audit_verify"),
    route("audit/downloads/", downloads.downloads, "audit_downloads"),
    route("audit/holds/", erasure.hold_list, "legal_holds"),
    route("audit/holds/place/", erasure.place, "legal_hold_place"),
    route("audit/holds/<slug:hold_id>/lift/", erasure.lift, "legal_hold_lift"),
]
