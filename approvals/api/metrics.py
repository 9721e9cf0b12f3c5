"""`GET /metrics`, for Prometheus."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from prometheus_client import REGISTRY, generate_latest
from rest_framework import exceptions

from approvals import access
from approvals.api import problems
from approvals.api.figures import Figures
from approvals.commands import tokens
from approvals.models.store import stored_state


@csrf_exempt
def metrics(request: HttpRequest) -> HttpResponse:
    """Unlike the API, it answers under any host name, because a scraper finds each node by its address."""
    try:
        caller = tokens.from_header(request.headers.get("Authorization", ""))
        if caller is None:
            raise exceptions.NotAuthenticated
        request.user = caller  # type: ignore[assignment]  # which earns the token a lane of its own
        if request.method != "GET":
            raise exceptions.MethodNotAllowed(request.method or "")
        access.require_reader(stored_state(), caller)
        text = generate_latest(Figures()) + generate_latest(REGISTRY)
    except Exception as error:
        if (problem := problems.from_exception(error, {})) is None:
            raise
        return problem
    return HttpResponse(text, content_type="text/plain; version=0.0.4; charset=utf-8")
