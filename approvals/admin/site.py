"""The admin site: its routes, and what every page is given."""

from typing import Any

from django.apps import apps
from django.contrib.admin import AdminSite
from django.http import HttpRequest
from django.urls import include, path, re_path

from approvals import access
from approvals.admin import health, navigation
from approvals.admin.pages import caller_of, inbox_of, signs_of, team_state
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
            state, caller, signs = team_state(request), caller_of(request), signs_of(request)
            context["links"] = navigation.links(request, state)
            context["waiting_count"] = inbox_of(request).badge
            context["portal_pauses"] = state.portal().pauses if signs.pause_of_everything else ()
            context["gaps"] = access.visible_agents(state, caller).unreconciled().count() if signs.gap else 0
            context["reads_all"] = access.reads_all(state, caller)
            context["administers"] = access.is_administrator(state, caller)
            context["health"] = health.check(signs.worker_seen, administers=context["administers"])
            # A refresh in the background must leave flash messages for the page that the person opens next.
            context["refreshing"] = "X-Refresh" in request.headers
        return context
