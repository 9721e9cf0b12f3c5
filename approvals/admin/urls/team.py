"""People, agents' settings, tokens and notifications."""

from django.urls import URLPattern

from approvals.admin.pages import Route
from approvals.admin.views import agents, away, notifications, people, settings, start, tokens


def patterns(route: Route) -> list[URLPattern]:
    return [
        route("start/", start.name_agent, "start"),
        route("start/<name>/", start.first_call, "first_call"),
        # Under "-/", because a person or an agent may be named "add".
        route("people/-/add/", people.add, "person_add"),
        route("people/", people.person_list, "people"),
        route("people/<name>/", people.person_page, "person"),
        route("people/<name>/edit/", people.edit, "person_edit"),
        route("people/<name>/invite/", people.invite, "person_invite"),
        route("people/<name>/second-factor/", people.reset_second_factor, "person_second_factor"),
        route("people/<name>/deactivate/", people.deactivate, "person_deactivate"),
        route("people/<name>/reactivate/", people.reactivate, "person_reactivate"),
        route("agents/-/add/", agents.add, "agent_add"),
        route("agents/<name>/edit/", agents.edit, "agent_edit"),
        route("tokens/", tokens.token_list, "tokens"),
        route("tokens/own/", tokens.make, "own_token_add", own=True),
        route("tokens/agent/", tokens.make, "agent_token_add", own=False),
        route("tokens/<token_id>/rotate/", tokens.rotate, "token_rotate"),
        route("tokens/<token_id>/revoke/", tokens.revoke, "token_revoke"),
        route("settings/", settings.overview, "settings"),
        route("settings/file/", settings.download, "config_file"),
        route("settings/audit/", settings.edit_audit, "audit_settings"),
        route("notifications/", notifications.destination_list, "notifications"),
        route("notifications/deliveries/", notifications.delivery_list, "deliveries"),
        route("notifications/people/<name>/add/", notifications.add, "person_destination_add", holder="person"),
        route("notifications/agents/<name>/add/", notifications.add, "agent_destination_add", holder="agent"),
        route(
            "notifications/people/<name>/remove/", notifications.remove, "person_destination_remove", holder="person"
        ),
        route("notifications/agents/<name>/remove/", notifications.remove, "agent_destination_remove", holder="agent"),
        route("notifications/audit/add/", notifications.add, "audit_destination_add", holder="audit"),
        route("notifications/audit/remove/", notifications.remove, "audit_destination_remove", holder="audit"),
        route("people/<name>/away/", away.away, "away", back=False),
        route("people/<name>/back/", away.away, "back", back=True),
    ]
