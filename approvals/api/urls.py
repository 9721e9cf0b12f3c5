from typing import Any

from csp.middleware import CSPMiddleware
from django.urls import URLPattern, URLResolver, include, path, re_path
from django.utils.decorators import decorator_from_middleware
from django.views.decorators.csrf import csrf_exempt
from drf_spectacular.views import SpectacularSwaggerSplitView
from rest_framework.routers import SimpleRouter

from approvals.api import monitoring, oversight, problems, signed_grants
from approvals.api.runs import RunViewSet
from approvals.api.schema import SchemaView

_VIEWSETS = {
    "runs": RunViewSet,
    "approvals": oversight.ApprovalViewSet,
    "escalations": oversight.EscalationViewSet,
    "grants": oversight.GrantViewSet,
    "agents": oversight.AgentViewSet,
}
_VIEWS = {
    "pause": oversight.PauseAll,
    "resume": oversight.ResumeAll,
    "token": oversight.OwnToken,
    "signed-grants/check": signed_grants.Check,
}


def _routes(slash: str) -> list[URLPattern | URLResolver]:
    router = SimpleRouter(trailing_slash=bool(slash), use_regex_path=False)
    for prefix, viewset in _VIEWSETS.items():
        router.register(f"api/v1/{prefix}", viewset, basename=f"api-{prefix}")
    return [*router.urls, *(path(f"api/v1/{route}{slash}", view.as_view()) for route, view in _VIEWS.items())]


def without_trailing_slashes(endpoints: list[Any]) -> list[Any]:
    """For `check --deploy` and `spectacular`, which draw the schema from every route and would find each twice."""
    return [endpoint for endpoint in endpoints if not endpoint[0].endswith("/")]


# The API's handler runs no middleware, and this is its one page.
_docs = decorator_from_middleware(CSPMiddleware)(
    SpectacularSwaggerSplitView.as_view(url_name="api-schema", template_name="portal/api_docs.html")
)
_documented: list[URLPattern | URLResolver] = [
    *_routes(""),
    *(path("", include(f"approvals.interop.{name}.views")) for name in ("hooks", "watchers")),
]
urlpatterns = [
    *_documented,
    *_routes("/"),
    re_path(r"^api/v1/schema/?$", SchemaView.as_view(patterns=_documented), name="api-schema"),
    re_path(r"^api/v1/docs/?$", _docs, name="api-docs"),
    re_path(r"^healthz/?$", monitoring.healthz),
    path(".well-known/jwks.json", signed_grants.jwks),
    path("metrics", monitoring.metrics),
    re_path(r"^api/", csrf_exempt(problems.no_such_route)),
]

handler400 = problems.bad_request
handler500 = problems.server_error
