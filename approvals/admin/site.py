from typing import Any

from django.contrib.admin import AdminSite
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path
from unfold.sites import UnfoldAdminSite

from approvals import access
from approvals.admin import navigation, urls
from approvals.admin.pages import caller_of
from approvals.admin.queries import health
from approvals.models.store import stored_world
from approvals.signin.views import entrance

_REPLACED = {"index", "login", "logout", "password_change", "password_change_done"}


class PortalSite(UnfoldAdminSite):  # type: ignore[misc]
    def get_urls(self) -> list[Any]:
        # Django's own list, without unfold's search: there are no models here for it to find.
        stock = [url for url in AdminSite.get_urls(self) if getattr(url, "name", None) not in _REPLACED]
        # Django's admin looks these two up by name. Its own views know nothing of limits, codes or the journal.
        doors = [path("login/", entrance.sign_in, name="login"), path("logout/", entrance.sign_out, name="logout")]
        return [*doors, *urls.patterns(self.admin_view), *stock]

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        context: dict[str, Any] = super().each_context(request)
        if self.has_permission(request):
            world = stored_world()
            context["links"] = navigation.links(request, world)
            context["portal_pauses"] = world.portal().pauses
            context["gaps"] = access.visible_agents(world, caller_of(request)).exclude(gap_to=None).count()
            context["reads_all"] = access.reads_all(world, caller_of(request))
            context["administers"] = access.is_administrator(world, caller_of(request))
            context["health"] = health.check(administers=context["administers"])
            # A refresh in the background must leave flash messages for the page that the person opens next.
            context["refreshing"] = "X-Refresh" in request.headers
        return context

    def app_index(self, request: HttpRequest, app_label: str, extra_context: Any = None) -> HttpResponse:
        return redirect("admin:index")
