from typing import Any

from csp.middleware import CSPMiddleware
from django.urls import URLPattern, URLResolver, include, path, re_path
from django.utils.decorators import decorator_from_middleware
from django.views.decorators.csrf import csrf_exempt
from drf_spectacular.views import SpectacularSwaggerSplitView

from approvals.api import control, decisions, dormancy, grants, health, metrics, problems, runs, steps, tokens
from approvals.api.schema import SchemaView

ENDPOINTS = {
    "runs": runs.Runs,
    "runs/claim": runs.Claim,
    "runs/<str:run_id>": runs.Run,
    "runs/<str:run_id>/journal": runs.Journal,
    "runs/<str:run_id>/memos": runs.Memos,
    "runs/<str:run_id>/checkpoint": runs.Checkpoint,
    "runs/<str:run_id>/heartbeat": runs.Heartbeat,
    "runs/<str:run_id>/release": runs.Release,
    "runs/<str:run_id>/finish": runs.Finish,
    "runs/<str:run_id>/steps": steps.Steps,
    "runs/<str:run_id>/results": steps.Results,
    "runs/<str:run_id>/settle": steps.Settle,
    "runs/<str:run_id>/pause": control.Pause,
    "runs/<str:run_id>/resume": control.Resume,
    "runs/<str:run_id>/abort": control.Abort,
    "runs/<str:run_id>/takeover": control.Takeover,
    "runs/<str:run_id>/reassign": control.Reassign,
    "runs/<str:run_id>/edit": control.Edit,
    "runs/<str:run_id>/recheck": control.Recheck,
    "runs/<str:run_id>/undo": control.Undo,
    "runs/<str:run_id>/sleep": dormancy.Sleep,
    "runs/<str:run_id>/sleeps": dormancy.Sleeps,
    "runs/<str:run_id>/wake": dormancy.Wake,
    "runs/<str:run_id>/signals": dormancy.Signals,
    "runs/<str:run_id>/budget": dormancy.Budget,
    "agents/<str:name>/pause": control.AgentPause,
    "agents/<str:name>/resume": control.AgentResume,
    "agents/<str:name>/reconcile": control.Reconcile,
    "pause": control.PauseAll,
    "resume": control.ResumeAll,
    "approvals": decisions.Approvals,
    "approvals/<str:token>": decisions.Approval,
    "approvals/<str:token>/decision": decisions.Decision,
    "grants": grants.Grants,
    "grants/<str:grant_id>": grants.Grant,
    "grants/<str:grant_id>/revoke": grants.Revoke,
    "escalations": decisions.Escalations,
    "escalations/<str:escalation_id>/acknowledge": decisions.Acknowledge,
    "token": tokens.OwnToken,
}


def _routes(slash: str) -> list[URLPattern]:
    return [path(f"api/v1/{route}{slash}", endpoint.as_view()) for route, endpoint in ENDPOINTS.items()]


def without_trailing_slashes(endpoints: list[Any]) -> list[Any]:
    """For `check --deploy` and `spectacular`, which draw the schema from every route and would find each twice."""
    return [endpoint for endpoint in endpoints if not endpoint[0].endswith("/")]


# The API's handler runs no middleware, and this is its one page.
_docs = decorator_from_middleware(CSPMiddleware)(
    SpectacularSwaggerSplitView.as_view(url_name="api-schema", template_name="portal/api_docs.html")
)
_documented: list[URLPattern | URLResolver] = [
    *_routes(""),
    *(path("", include(f"approvals.interop.{name}.urls")) for name in ("claude", "watchers")),
]
urlpatterns = [
    *_documented,
    *_routes("/"),
    re_path(r"^api/v1/schema/?$", SchemaView.as_view(patterns=_documented), name="api-schema"),
    re_path(r"^api/v1/docs/?$", _docs, name="api-docs"),
    re_path(r"^healthz/?$", health.healthz),
    path("metrics", metrics.metrics),
    re_path(r"^api/", csrf_exempt(problems.no_such_route)),
]

handler400 = problems.bad_request
handler500 = problems.server_error
