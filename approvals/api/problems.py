"""Every error as RFC 9457 problem details."""

import logging
import sys
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from rest_framework import exceptions
from rest_framework.settings import api_settings

from approvals.actions.outages import is_outage
from approvals.contract import refusals
from audit import jsontext

logger = logging.getLogger(__name__)

# A quota is 429, so that clients leave the run open and come back.
_STATUS = {
    refusals.OverQuota: 429,
    refusals.NotFound: 404,
    refusals.Forbidden: 403,
    refusals.Conflict: 409,
    refusals.Invalid: 422,
}
_MOST_ERRORS = 20


def problem(status: int, code: str, detail: str, **facts: Any) -> HttpResponse:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "code": code, "detail": detail}
    response = HttpResponse(jsontext.dumps({**body, **facts}), status=status, content_type="application/problem+json")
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
            status = next(status for kind, status in _STATUS.items() if isinstance(error, kind))
            return problem(status, error.code, error.detail, **error.facts)
        case exceptions.ValidationError():
            found = list(_field_errors(error.detail, ()))[:_MOST_ERRORS]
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


def _field_errors(detail: Any, path: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from _field_errors(inner, path if name == api_settings.NON_FIELD_ERRORS_KEY else (*path, str(name)))
    elif isinstance(detail, list):
        for index, inner in enumerate(detail):
            yield from _field_errors(inner, path if isinstance(inner, str) else (*path, str(index)))
    else:
        yield ".".join(path) or "body", str(detail)


def no_such_route(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    return problem(404, "not_found", "No such route. The routes are listed at /api/v1/docs.")


def bad_request(request: HttpRequest, exception: Exception | None = None) -> HttpResponse:
    return problem(400, "malformed", "The request is malformed.")


def server_error(request: HttpRequest) -> HttpResponse:
    failed = "The portal failed. It is safe to send the request again."
    return _unavailable(sys.exception()) or problem(500, "server_error", failed)
