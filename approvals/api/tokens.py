from typing import cast

from rest_framework.request import Request
from rest_framework.response import Response

from approvals.api import responses
from approvals.api.base import AnyBearerToken, Endpoint
from approvals.api.schema import describe
from approvals.contract.state import Token


class OwnToken(Endpoint):
    authentication_classes = [AnyBearerToken]

    @describe("read_token", "Tokens", responses.Token)
    def get(self, request: Request) -> Response:
        """The terms of the token that is sent. It is the only route that takes a token of the scope `gateway`."""
        return Response(responses.token(cast(Token, request.auth)))
