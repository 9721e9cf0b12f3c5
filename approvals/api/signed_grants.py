"""What the receiver of a signed grant asks the portal. It has no token, and needs none."""

from django.http import HttpRequest, JsonResponse
from django.utils import timezone
from django.views.decorators.http import require_safe
from rest_framework.request import Request
from rest_framework.response import Response

from approvals.api.base import Endpoint
from approvals.api.schema import describe
from approvals.commands import signed_grants
from approvals.commands.fields import StrictSerializer, Text


@require_safe
def jwks(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"keys": signed_grants.public_keys(timezone.now())})


class SignedGrant(StrictSerializer):
    grant = Text(help_text="The `grant` of a `go`.")


class Check(Endpoint):
    authentication_classes = []
    permission_classes = []

    @describe("check_signed_grant", "Steps", signed_grants.SignedGrantCheck, body=SignedGrant)
    def post(self, request: Request) -> Response:
        """Whether a signed grant still stands, or its run has been paused or the like since. It changes nothing."""
        return Response(signed_grants.check(self.body(SignedGrant)["grant"]))
