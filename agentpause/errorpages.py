"""The pages for a request that failed. Each renders without the request, and so without the session or the database."""

import logging
import sys

from csp.utils import build_policy
from django.core.exceptions import DisallowedHost, TooManyFieldsSent
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.cache import add_never_cache_headers
from django.views import defaults

from approvals.commands.outages import is_outage

logger = logging.getLogger(__name__)
_RETRY_SECONDS = "5"
_UNREAD = {
    408: ("This form took too long to arrive", "Check your connection, then go back and send it again."),
    413: ("This form is too large", "Go back, shorten what you typed or choose a smaller file, and send it again."),
    429: ("The portal is busy with other large forms", "Go back, and send it again in a moment."),
}


def server_error(request: HttpRequest) -> HttpResponse:
    """Django calls this for a view or any middleware."""
    error = sys.exception()
    if not is_outage(error):
        return defaults.server_error(request)
    logger.warning("The database is unavailable: %s", error)
    page = render_to_string("503.html", {"only_reads": request.method in ("GET", "HEAD")})
    response = HttpResponse(page, status=503, headers={"Retry-After": _RETRY_SECONDS})
    add_never_cache_headers(response)
    response._has_been_logged = True  # type: ignore[attr-defined]  # or Django logs a traceback for each request
    return response


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        return HttpResponse(render_to_string("unknown_host.html"), status=400)
    if isinstance(exception, TooManyFieldsSent):
        return _unread(400, *_UNREAD[413])
    return _unread(400, "The portal could not read this request", "Go back, load the page again and resend it.")


def refused_body(status: int) -> HttpResponse:
    """For a form that was turned away before it reached Django, whose middleware would have set the headers."""
    response = _unread(status, *_UNREAD[status])
    response["Content-Security-Policy"] = build_policy()
    if status == 429:
        response["Retry-After"] = _RETRY_SECONDS
    return response


def _unread(status: int, title: str, advice: str) -> HttpResponse:
    return HttpResponse(render_to_string("unread.html", {"title": title, "advice": advice}), status=status)
