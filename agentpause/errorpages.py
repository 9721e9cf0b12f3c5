"""The page for a request that failed."""

import logging
import sys

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.cache import add_never_cache_headers
from django.views import defaults

from approvals.actions.outages import is_outage

logger = logging.getLogger(__name__)
_RETRY_SECONDS = 5


def server_error(request: HttpRequest) -> HttpResponse:
    """Django calls this for a view or any middleware. It renders without the request, and so without the session."""
    error = sys.exception()
    if not is_outage(error):
        return defaults.server_error(request)
    logger.warning("The database is unavailable: %s", error)
    page = render_to_string("503.html", {"only_reads": request.method in ("GET", "HEAD")})
    response = HttpResponse(page, status=503, headers={"Retry-After": str(_RETRY_SECONDS)})
    add_never_cache_headers(response)
    response._has_been_logged = True  # type: ignore[attr-defined]  # or Django logs a traceback for each request
    return response
