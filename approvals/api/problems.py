"""Every error as RFC 9457 problem details."""

import logging
import sys
from typing import Any

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from rest_framework import exceptions

from approvals.commands.fields import each_error
from approvals.commands.outages import is_outage
from approvals.domain import refusals
from approvals.selectors import responses
from audit import jsontext

logger = logging.getLogger(__name__)

_MOST_ERRORS = 20


def problem(status: int, code: str, detail: str, **facts: Any) -> HttpResponse:
    return _response(responses.problem(status, code, detail, **facts))


def _response(body: dict[str, Any]) -> HttpResponse:
    status = body["status"]
    response = HttpResponse(jsontext.dumps(body), status=status, content_type="application/problem+json")
    if status == 401:
        response["WWW-Authenticate"] = "Bearer"
    if status in (429, 503):
        response["Retry-After"] = "1"
    return response


def too_large(limit: int) -> HttpResponse:
    return problem(413, "too_large", f"The body is larger than {limit} bytes.")


def slow_down(code: str, detail: str) -> HttpResponse:
    return problem(429, code, f"{detail} It is safe to send the request again.")


def from_exception(error: Exception, context: dict[str, Any]) -> HttpResponse | None:
    match error:
        case refusals.Refusal():
            return _response(responses.refusal(error))
        case exceptions.ValidationError():
            found = list(each_error(error.detail))[:_MOST_ERRORS]
            detail = " ".join(f"{field}: {message}" for field, message in found)
            return problem(422, "invalid", detail, errors=[{"field": f, "detail": message} for f, message in found])
        case DisallowedHost():
            return problem(400, "unknown_host", "The portal is not known by this name: see AGENTPAUSE_ALLOWED_HOSTS.")
        case exceptions.ParseError():
            return problem(400, "malformed", str(error.detail))
        case exceptions.NotAuthenticated() | exceptions.AuthenticationFailed():
            return problem(401, "unauthenticated", "Send a valid token as `Authorization: Bearer TOKEN`.")
        case exceptions.APIException():
            return problem(error.status_code, str(error.default_code), str(error.detail))
    return _unavailable(error)


def _unavailable(error: BaseException | None) -> HttpResponse | None:
    if not is_outage(error):
        return None
    logger.warning("The database is unavailable: %s", error)
    return problem(503, "unavailable", "The database is unavailable. It is safe to send the request again.")


def no_such_route(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    return problem(404, "not_found", "No such route. The routes are listed at /api/v1/docs.")


def bad_request(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    return problem(400, "malformed", "The request is malformed.")


def server_error(request: HttpRequest) -> HttpResponse:
    failed = "The portal failed. It is safe to send the request again."
    return _unavailable(sys.exception()) or problem(500, "server_error", failed)
