"""The OpenAPI description. Requests come from the serializers, responses from `responses`."""

from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import msgspec
from django.http import HttpResponse
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.utils import OpenApiResponse, extend_schema
from drf_spectacular.views import SpectacularAPIView
from rest_framework.request import Request

from approvals.api.base import AnyBearerToken, BearerToken
from approvals.commands.base import Command
from approvals.commands.fields import StrictSerializer
from approvals.selectors import responses

View = TypeVar("View", bound=Callable[..., Any])
_REFERENCE = "#/components/schemas/{name}"
_components: dict[str, Any] = {}


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerToken
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class AnyBearerScheme(BearerScheme):
    target_class = AnyBearerToken  # type: ignore[assignment]
    name = "any_token"


def describe(
    name: str,
    tag: str,
    answer: Any,
    *,
    body: type[StrictSerializer] | None = None,
    query: type[StrictSerializer] | None = None,
    also: dict[int, Any] | None = None,
    description: str | None = None,
) -> Callable[[View], View]:
    """Decorates a view method, whose docstring becomes the description."""
    answers: dict[Any, Any] = {
        status: _reference(shape) if shape else None for status, shape in {200: answer, **(also or {})}.items()
    }
    answers["default", "application/problem+json"] = OpenApiResponse(_reference(responses.Problem), "A refusal.")
    return extend_schema(
        operation_id=name,
        summary=name.replace("_", " ").capitalize(),
        description=description,
        tags=[tag],
        request=body,
        parameters=[query] if query else [],
        responses=answers,
    )


def describe_command(command: type[Command], tag: str, name: str | None = None) -> Callable[[View], View]:
    """Commands with the same fields share the base class that declares them, and so one component of the schema."""
    bases = (base for base in reversed(command.__mro__) if issubclass(base, StrictSerializer))
    body = next(base for base in bases if base().fields.keys() == command().fields.keys())
    return describe(name or command.operation, tag, command.response, body=body, description=command.__doc__)


def _reference(shape: Any) -> dict[str, Any]:
    (schema,), components = msgspec.json.schema_components([shape], ref_template=_REFERENCE)
    _components.update(components)
    return schema


def add_response_components(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    result["components"]["schemas"].update(_components)
    return result


class SchemaView(SpectacularAPIView):
    """It needs no token and costs as much as a hundred writes, so each format is drawn once."""

    _drawn: ClassVar[dict[type, bytes]] = {}

    def get(self, request: Request, *args: Any, **kwargs: Any) -> HttpResponse:
        renderer: Any = request.accepted_renderer
        if type(renderer) not in self._drawn:
            schema = self.generator_class(patterns=self.patterns).get_schema(public=True)
            self._drawn[type(renderer)] = renderer.render(schema, renderer_context={})
        return HttpResponse(self._drawn[type(renderer)], content_type=renderer.media_type)
