"""People, agents' settings, tokens and notifications."""

from django.urls import URLPattern

from approvals.admin.pages import Route
from approvals.admin.views import away, notifications


def patterns(route: Route) -> list[URLPattern]:
    return [
        route("notifications/", notifications.destination_list, "notifications"),
        route("notifications/deliveries/", notifications.delivery_list, "deliveries"),
        route("notifications/people/<name>/add/", notifications.add, "person_destination_add", holder="person"),
        route("notifications/agents/<name>/add/", notifications.add, "agent_destination_add", holder="agent"),
        route("notifications/people/<name>/remove/", notifications.remove, "person_destination_drop", holder="person"),
        route("notifications/agents/<name>/remove/", notifications.remove, "agent_destination_drop", holder="agent"),
        route("people/<name>/away/", away.away, "away", back=False),
        route("people/<name>/back/", away.away, "back", back=True),
    ]
