"""The routes for what is not one run: approvals, escalations, standing grants, agents, and the caller's token."""

from typing import cast

from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from approvals import access
from approvals.api import pages, serializers
from approvals.api.base import AnyBearerToken, Endpoint, EndpointSet, given
from approvals.api.schema import describe, describe_command
from approvals.commands import deadlines, grants
from approvals.commands.agents import PauseAgents, Reconcile, ResumeAgents
from approvals.commands.decisions import Acknowledge, Decide
from approvals.domain.records import Escalation, Token
from approvals.models.store import stored_state
from approvals.selectors import responses
from approvals.selectors.responses import Page


class ApprovalViewSet(EndpointSet):
    lookup_field = "token"

    @describe("list_approvals", "Approvals", Page[responses.Approval], query=serializers.ApprovalFilter)
    def list(self, request: Request) -> Response:
        """The approvals of the runs that the caller may see, newest first."""
        query, state = self.query(serializers.ApprovalFilter), stored_state()
        deadlines.enforce(access.visible_runs(state, self.caller))
        rows = access.visible_approvals(state, self.caller).filter(**given(query, "status", "run"))
        return pages.newest_first(request, rows, "requested_at", query["limit"], responses.approvals)

    @describe("read_approval", "Approvals", responses.Approval)
    def retrieve(self, request: Request, token: str) -> Response:
        """A token's arguments never change. The token is a name, not a credential."""
        return Response(responses.approval(deadlines.read_approval(self.caller, token)[1]))

    @describe_command(Decide, "Approvals")
    @action(["post"], detail=True)
    def decision(self, request: Request, token: str) -> Response:
        return self.execute(Decide, token)


class EscalationViewSet(EndpointSet):
    lookup_field = "escalation_id"

    @describe("list_escalations", "Escalations", Page[Escalation], query=serializers.EscalationFilter)
    def list(self, request: Request) -> Response:
        """What people were told needs them, newest first."""
        query, state = self.query(serializers.EscalationFilter), stored_state()
        deadlines.enforce(access.visible_runs(state, self.caller))
        rows = access.visible_escalations(state, self.caller).filter(**given(query, "status", "run"))
        return pages.newest_first(request, rows, "raised_at", query["limit"], list)

    @describe_command(Acknowledge, "Escalations")
    @action(["post"], detail=True)
    def acknowledge(self, request: Request, escalation_id: str) -> Response:
        return self.execute(Acknowledge, escalation_id)


class GrantViewSet(EndpointSet):
    lookup_field = "grant_id"

    @describe("list_grants", "Standing grants", Page[responses.Grant], query=serializers.GrantFilter)
    def list(self, request: Request) -> Response:
        """The caller's own, and those on the agents that they may see, newest first."""
        query = self.query(serializers.GrantFilter)
        rows = access.visible_grants(stored_state(), self.caller).filter(**given(query, "agent"))
        return pages.newest_first(
            request, rows, "created_at", query["limit"], lambda page: [*map(responses.grant, page)]
        )

    @describe("create_grant", "Standing grants", responses.Grant, body=serializers.Grant, also={201: responses.Grant})
    def create(self, request: Request) -> Response:
        """Casts the caller's vote on matching steps, those that wait now included, until it is used up or ends."""
        grant, is_new = grants.create(self.caller, self.body(serializers.Grant))
        return Response(responses.grant(grant), 201 if is_new else 200)

    @describe("read_grant", "Standing grants", responses.Grant)
    def retrieve(self, request: Request, grant_id: str) -> Response:
        return Response(responses.grant(access.grant_for(stored_state(), self.caller, grant_id)))

    @describe_command(grants.Revoke, "Standing grants")
    @action(["post"], detail=True)
    def revoke(self, request: Request, grant_id: str) -> Response:
        return self.execute(grants.Revoke, grant_id)


class AgentViewSet(EndpointSet):
    lookup_field = "name"

    @describe("read_agent_pause", "Control", responses.PauseState)
    @action(["get"], detail=True)
    def pause(self, request: Request, name: str) -> Response:
        """Whether the agent is paused, and the `seq` that a resume takes."""
        return Response(responses.pause_state(access.agent_for(stored_state(), self.caller, name)))

    @describe_command(PauseAgents, "Control")
    @pause.mapping.post
    def place_pause(self, request: Request, name: str) -> Response:
        return self.execute(PauseAgents, name)

    @describe_command(ResumeAgents, "Control")
    @action(["post"], detail=True)
    def resume(self, request: Request, name: str) -> Response:
        return self.execute(ResumeAgents, name)

    @describe("read_agent_gap", "Control", responses.Gap)
    @action(["get"], detail=True, url_path="reconcile")
    def gap(self, request: Request, name: str) -> Response:
        """Whether a restore has left the agent a gap that is not yet reconciled."""
        return Response(responses.gap(access.agent_for(stored_state(), self.caller, name)))

    @describe_command(Reconcile, "Control")
    @gap.mapping.post
    def reconcile(self, request: Request, name: str) -> Response:
        return self.execute(Reconcile, name)


class PauseAll(Endpoint):
    @describe("read_portal_pause", "Control", responses.PauseState)
    def get(self, request: Request) -> Response:
        """Whether every agent is paused, and the `seq` that a resume takes."""
        return Response(responses.pause_state(stored_state().portal()))

    @describe_command(PauseAgents, "Control", "pause_everything")
    def post(self, request: Request) -> Response:
        return self.execute(PauseAgents, None)


class ResumeAll(Endpoint):
    @describe_command(ResumeAgents, "Control", "resume_everything")
    def post(self, request: Request) -> Response:
        return self.execute(ResumeAgents, None)


class OwnToken(Endpoint):
    authentication_classes = [AnyBearerToken]

    @describe("read_token", "Tokens", responses.Token)
    def get(self, request: Request) -> Response:
        """The terms of the token that is sent. It is the only route that takes a token of the scope `gateway`."""
        return Response(responses.token(cast(Token, request.auth)))
