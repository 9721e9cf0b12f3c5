"""From a request's bytes to its view's answer. Django's handlers do the same, and much that the API has no use for."""

import io
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.core.handlers.asgi import ASGIRequest
from django.core.handlers.exception import response_for_exception
from django.db import connection
from django.http import HttpResponse
from django.urls import ResolverMatch, get_resolver, set_script_prefix, set_urlconf
from django.utils.log import log_response

_URLS = "approvals.api.urls"
_LARGE_BYTES = 2**20


def answer(scope: dict[str, Any], body: bytes) -> HttpResponse:
    if sub_path := settings.FORCE_SCRIPT_NAME:  # for the links in an answer
        scope = {**scope, "path": sub_path + scope["path"]}
        set_script_prefix(sub_path)
    request = ASGIRequest(scope, io.BytesIO(body))
    request.META["CONTENT_LENGTH"] = str(len(body))
    response: Any
    try:
        match = request.resolver_match = _resolved(request.path_info)
        response = match.func(request, *match.args, **match.kwargs)
        if hasattr(response, "render"):
            response.render()
    except Exception as error:
        set_urlconf(_URLS)  # for its error handlers
        response = response_for_exception(request, error)
    if response.status_code >= 400:
        log_response("%s: %s", response.reason_phrase, request.path, response=response, request=request)
    response.authenticated = getattr(request, "user", None) is not None
    _break_cycles(response)
    if len(body) + len(response.content) > _LARGE_BYTES and not connection.in_atomic_block:
        connection.close()  # it keeps buffers as large as its largest statement
    return response  # type: ignore[no-any-return]


@lru_cache(maxsize=256)
def _resolved(path: str) -> ResolverMatch:
    """A run's requests go to the same few paths again and again."""
    return get_resolver(_URLS).resolve(path)


def _break_cycles(response: Any) -> None:
    """DRF's view, request and answer refer to each other, so the body would stay until the next garbage collection."""
    if context := getattr(response, "renderer_context", None):
        view = context["view"]
        view.request.parser_context = view.request = view.response = None
    response.renderer_context = response.data = None
