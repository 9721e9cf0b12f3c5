"""A view's request and its answer, in Django, DRF or FastAPI."""

from typing import Any, cast

from agentpause_client import strict_json
from agentpause_client.errors import UsageError
from agentpause_client.values import Json


def among(*given: Any) -> Any:
    for one in given:
        if {kind.__name__ for kind in type(one).__mro__} & {"HttpRequest", "Request"} and hasattr(one, "headers"):
            return one
    raise UsageError("A view that requires a signed grant must take its request. In FastAPI, add `request: Request`.")


def is_djangos(request: Any) -> bool:
    return hasattr(request, "META")


async def body_of(request: Any) -> bytes:
    try:
        return cast(bytes, await request.body())
    except RuntimeError:  # FastAPI has read it as a form, which is refused
        return b"form"


def arguments(request: Any, body: bytes | None) -> Json:
    """All that the view could act on, so that nothing reaches it that a grant does not cover. Raises ValueError."""
    if body is not None:
        members, path, query = _json(request, body), request.path_params, request.query_params.multi_items()
    else:
        # DRF may have read the body already, and `data` is what its view will use.
        members = _labelled(request, request.data or {}) if hasattr(request, "data") else _json(request, request.body)
        path = dict(enumerate(request.resolver_match.args)) | request.resolver_match.kwargs
        query = [(name, value) for name, values in request.GET.lists() for value in values]
    in_path = [(str(name), value if isinstance(value, int | float) else str(value)) for name, value in path.items()]
    return strict_json.unique([*members.items(), *in_path, *query])


def _json(request: Any, body: bytes) -> Json:
    return _labelled(request, strict_json.parse(body)) if body else {}


def _labelled(request: Any, members: Any) -> Json:
    """Under another label, the view might read the same bytes as a form, or in another encoding."""
    is_json = strict_json.is_labelled(request.headers.get("Content-Type", ""), "application/json")
    if not isinstance(members, dict) or (members and not is_json):
        raise ValueError("the body must be a JSON object, sent as application/json")
    return members


def response(request: Any, body: Json, status: int) -> Any:
    if is_djangos(request):
        from django.http import JsonResponse

        return JsonResponse(body, status=status)
    from starlette.responses import JSONResponse

    return JSONResponse(body, status)
