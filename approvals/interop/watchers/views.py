"""The routes for MCP and for presence."""

from hashlib import sha256
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpResponse, HttpResponseBase
from django.http.request import split_domain_port
from django.urls import path, re_path
from django.utils.cache import get_conditional_response
from rest_framework.exceptions import NotAcceptable
from rest_framework.request import Request

from approvals.api import problems
from approvals.api.base import Endpoint
from approvals.api.schema import describe
from approvals.commands.fields import StrictSerializer
from approvals.interop.watchers import presence
from approvals.interop.watchers.mcp import Mcp
from audit import jsontext

_MEDIA_TYPES = ("application/json", presence.MEDIA_TYPE)


class AgentPresence(Endpoint):
    @describe("read_presence", "Dormancy", presence.Presence, also={304: None})
    def get(self, request: Request, name: str) -> HttpResponseBase:
        """The agent's open runs, as JSON or as `application/pidf+xml` by `Accept`. Send `If-None-Match` to poll."""
        found = presence.read(self.caller, name)
        self.query(StrictSerializer)
        media_type = request.get_preferred_type(_MEDIA_TYPES)
        if media_type is None:
            raise NotAcceptable(f"Accept {' or '.join(_MEDIA_TYPES)}.")
        if media_type == presence.MEDIA_TYPE:
            domain = urlsplit(settings.AGENTPAUSE_PUBLIC_URL).hostname or split_domain_port(request.get_host())[0]
            body = presence.document(found, domain)
        else:
            body = jsontext.dumps(found).encode()
        etag = f'"{sha256(body).hexdigest()[:32]}"'
        response = HttpResponse(body, content_type=media_type, headers={"ETag": etag, "Vary": "Accept, Authorization"})
        return get_conditional_response(request, etag, response=response) or response


urlpatterns = [
    path("api/v1/agents/<str:name>/presence", AgentPresence.as_view()),
    path("api/v1/agents/<str:name>/presence/", AgentPresence.as_view(schema=None)),
    re_path(r"^mcp/?$", Mcp.as_view()),
    re_path(r"^mcp", problems.no_such_route),
]
