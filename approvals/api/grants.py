from rest_framework.request import Request
from rest_framework.response import Response

from approvals import access
from approvals.actions import grants
from approvals.api import pages, queries, requests, responses
from approvals.api.base import Endpoint, given
from approvals.api.responses import Page
from approvals.api.schema import describe
from approvals.models.store import stored_world

_TAG = "Standing grants"


class Grants(Endpoint):
    @describe("list_grants", _TAG, Page[responses.Grant], query=queries.GrantFilter)
    def get(self, request: Request) -> Response:
        """The caller's own, and those on the agents that they may see, newest first."""
        query = self.query(queries.GrantFilter)
        rows = access.visible_grants(stored_world(), self.caller).filter(**given(query, "agent"))
        return pages.newest_first(
            request, rows, "created_at", query["limit"], lambda page: [*map(responses.grant, page)]
        )

    @describe("create_grant", _TAG, responses.Grant, body=requests.Grant, also={201: responses.Grant})
    def post(self, request: Request) -> Response:
        """Casts the caller's vote on matching steps, those that wait now included, until it is used up or ends."""
        grant, is_new = grants.create(self.caller, self.body(requests.Grant))
        return Response(responses.grant(grant), 201 if is_new else 200)


class Grant(Endpoint):
    @describe("read_grant", _TAG, responses.Grant)
    def get(self, request: Request, grant_id: str) -> Response:
        return Response(responses.grant(access.grant_for(stored_world(), self.caller, grant_id)))


class Revoke(Endpoint):
    @describe("revoke_grant", _TAG, responses.Grant, body=requests.Reasoned)
    def post(self, request: Request, grant_id: str) -> Response:
        """A step that it approved, and that has not yet gone, asks again."""
        access.grant_for(stored_world(), self.caller, grant_id, revoke=True)
        return Response(responses.grant(grants.revoke(self.caller, grant_id, **self.body(requests.Reasoned))))
