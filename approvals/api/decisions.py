from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from approvals import access
from approvals.actions import deadlines, decisions
from approvals.actions.reads import read_approval
from approvals.api import pages, queries, requests, responses
from approvals.api.base import Endpoint, given
from approvals.api.responses import Page
from approvals.api.schema import describe
from approvals.contract.state import Escalation
from approvals.models.store import stored_world


class Approvals(Endpoint):
    @describe("list_approvals", "Approvals", Page[responses.Approval], query=queries.ApprovalFilter)
    def get(self, request: Request) -> Response:
        """The approvals of the runs that the caller may see, newest first."""
        query, world = self.query(queries.ApprovalFilter), stored_world()
        deadlines.enforce(access.visible_runs(world, self.caller))
        rows = access.visible_approvals(world, self.caller).filter(**given(query, "status", "run"))
        return pages.newest_first(request, rows, "requested_at", query["limit"], responses.approvals)


class Approval(Endpoint):
    @describe("read_approval", "Approvals", responses.Approval)
    def get(self, request: Request, token: str) -> Response:
        """A token's arguments never change. The token is a name, not a credential."""
        return Response(responses.approval(read_approval(self.caller, token)[1]))


class Decision(Endpoint):
    @describe("decide", "Approvals", responses.Approval, body=requests.Decision)
    def post(self, request: Request, token: str) -> Response:
        """One decision wins. The same person may send it again; anything else is 409, naming who decided."""
        try:
            decision = self.body(requests.Decision)
        except ValidationError:
            access.approval_for(stored_world(), self.caller, token, decide=True)
            raise
        return Response(responses.approval(decisions.decide(self.caller, token, decision)))


class Escalations(Endpoint):
    @describe("list_escalations", "Escalations", Page[Escalation], query=queries.EscalationFilter)
    def get(self, request: Request) -> Response:
        """What people were told needs them, newest first."""
        query, world = self.query(queries.EscalationFilter), stored_world()
        deadlines.enforce(access.visible_runs(world, self.caller))
        rows = access.visible_escalations(world, self.caller).filter(**given(query, "status", "run"))
        return pages.newest_first(request, rows, "raised_at", query["limit"], list)


class Acknowledge(Endpoint):
    @describe("acknowledge_escalation", "Escalations", Escalation, body=requests.Reasoned)
    def post(self, request: Request, escalation_id: str) -> Response:
        """Takes the escalation off its recipients' lists. It changes nothing else."""
        access.escalation_for(stored_world(), self.caller, escalation_id)
        return Response(decisions.acknowledge(self.caller, escalation_id, **self.body(requests.Reasoned)))
