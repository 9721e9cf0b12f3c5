"""What every API view shares: bearer tokens and exact JSON."""

from collections.abc import Iterable, Mapping, Sequence
from typing import IO, Any, cast

from rest_framework import exceptions
from rest_framework.authentication import BaseAuthentication
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.permissions import IsAuthenticated
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView
from rest_framework.viewsets import ViewSetMixin

from approvals import masking
from approvals.access import Caller
from approvals.api.pages import NewestFirst
from approvals.commands import tokens
from approvals.commands.base import Command
from approvals.commands.fields import StrictSerializer
from approvals.domain.records import Token
from audit import jsontext


class BearerToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Caller, None] | None:
        caller = tokens.from_header(request.META.get("HTTP_AUTHORIZATION", ""))
        return (caller, None) if caller else None


class AnyBearerToken(BaseAuthentication):
    """Takes a `gateway` token too, and so is only for the route where a token reads its own terms."""

    def authenticate(self, request: Request) -> tuple[Caller, Token] | None:
        token = tokens.presented(request.META.get("HTTP_AUTHORIZATION", ""))
        return (tokens.holder(token), token) if token else None


class ExactParser(BaseParser):
    media_type = "application/json"

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        try:
            return jsontext.parse(stream.read().decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise exceptions.ParseError("The body is not UTF-8.") from None
        except jsontext.MalformedJson as error:
            raise exceptions.ParseError(f"The body is not valid JSON. {error}") from None


class ExactRenderer(BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(self, data: Any, accepted_media_type: str | None = None, renderer_context: Any = None) -> bytes:
        if data is None:
            return b""
        # An agent needs what it stored, to replay it. A person's program does not.
        caller = (renderer_context or {})["view"].caller
        text = jsontext.dumps(data)
        return (masking.document(text) if caller and caller.kind == "person" else text).encode()


class AlwaysJson(BaseContentNegotiation):
    """`curl -d` calls its body a form. No cookie is read here, so nothing depends on the label."""

    def select_parser(self, request: Request, parsers: Iterable[BaseParser]) -> BaseParser:
        return next(iter(parsers))

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        return next(iter(renderers)), ExactRenderer.media_type


class Endpoint(APIView):
    authentication_classes: Sequence[type[BaseAuthentication]] = [BearerToken]
    permission_classes = [IsAuthenticated]
    parser_classes = [ExactParser]
    renderer_classes = [ExactRenderer]
    content_negotiation_class = AlwaysJson
    metadata_class = None
    request: Request

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        request.get_host()  # raises for a host that is not allowed; no middleware does that here
        super().initial(request, *args, **kwargs)

    @property
    def caller(self) -> Caller:
        return cast(Caller, self.request.user)

    @property
    def sent(self) -> Any:
        # An empty body labelled as a form would otherwise reach the serializer as a form.
        return self.request.data if self.request.stream else {}

    def body(self, shape: type[StrictSerializer]) -> Any:
        return shape.check(self.sent)

    def query(self, shape: type[StrictSerializer]) -> dict[str, Any]:
        validated: dict[str, Any] = shape.check(self.request.query_params.dict())
        return validated

    def execute(self, command: type[Command], target: str | None) -> Response:
        return Response(command.respond(command.execute(self.caller, target, self.sent)))


class EndpointSet(ViewSetMixin, Endpoint):
    """A viewset with no model. Its actions read through selectors, and write through commands."""

    pagination_class = NewestFirst


def given(query: Mapping[str, Any], *names: str) -> dict[str, Any]:
    """The filters that were filled in."""
    return {name: query[name] for name in names if query.get(name)}
