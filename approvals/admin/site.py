"""The admin site: its routes, and what every page is given."""

from typing import Any

from django.apps import apps
from django.contrib.admin import AdminSite
from django.http import HttpRequest
from django.urls import include, path, re_path

from approvals import access
from approvals.admin import health, navigation
from approvals.admin.pages import caller_of, inbox_of, team_state
from approvals.signin import views


class PortalSite(AdminSite):
    def get_urls(self) -> list[Any]:
        """None of Django's own pages is served: they know nothing of limits, codes, the journal or who may see what."""
        from approvals.admin.urls import urlpatterns  # which needs this site, to register with it

        lists = (self.get_model_admin(model) for model in apps.get_models() if self.is_registered(model))
        return [
            path("login/", views.sign_in, name="login"),
            path("logout/", views.sign_out, name="logout"),
            *urlpatterns,
            *(path(one.path, include(one.urls)) for one in lists),  # type: ignore[attr-defined]
            re_path(r"(?P<url>.*)$", self.admin_view(self.catch_all_view)),
        ]

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        return []  # the sidebar is by job, and comes from `navigation`

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        context: dict[str, Any] = super().each_context(request)
        if self.has_permission(request):
            state = team_state(request)
            agents = access.visible_agents(state, caller_of(request)).counts()
            context["links"] = navigation.links(request, state, bool(agents["all"]))
            context["waiting_count"] = inbox_of(request).badge
            context["portal_pauses"] = state.portal().pauses
            context["gaps"] = agents["unreconciled"]
            context["reads_all"] = access.reads_all(state, caller_of(request))
            context["administers"] = access.is_administrator(state, caller_of(request))
            context["health"] = health.check(administers=context["administers"])
            # A refresh in the background must leave flash messages for the page that the person opens next.
            context["refreshing"] = "X-Refresh" in request.headers
        return context
