from rest_framework.request import Request
from rest_framework.response import Response

from approvals.actions import restores, steps
from approvals.actions.reads import read_run
from approvals.api import histories, pages, queries, requests, responses
from approvals.api.base import Endpoint
from approvals.api.responses import Page
from approvals.api.schema import describe
from approvals.contract.state import Run, Step


class Steps(Endpoint):
    @describe("list_steps", "Steps", Page[responses.Step], query=queries.SeqPage)
    def get(self, request: Request, run_id: str) -> Response:
        """The run's steps, in the order in which they were first proposed."""
        _, run = read_run(self.caller, run_id)
        return pages.by_seq(request, *histories.steps(run.id, **self.query(queries.SeqPage)))

    @describe("ask_to_act", "Steps", responses.Verdict, body=requests.Step)
    def post(self, request: Request, run_id: str) -> Response:
        """Execute only on `go`, with the `args` that it gives. Send this again after every wait or restart."""
        asked, seen = self.run_body(requests.Step, run_id, "work")
        for mark in seen:
            restores.check_mark(mark)
        run, step, verdict = steps.ask(self.caller, run_id, asked)
        attempt = step.attempt if step else None
        details = dict(verdict.details)
        if step and verdict.kind == "go":
            details["seen"] = restores.mark_of_grant(run, step)
        return Response(responses.Verdict(verdict=verdict.kind, seq=run.seq, attempt=attempt, **details))


class Results(Endpoint):
    @describe("report_result", "Steps", responses.Reported, body=requests.Result)
    def post(self, request: Request, run_id: str) -> Response:
        """Says how a granted attempt went. Accepted whatever the run's status, also late."""
        return _reported(*steps.report(self.caller, run_id, self.run_body(requests.Result, run_id, "work")))


class Settle(Endpoint):
    @describe("settle_step", "Steps", responses.Reported, body=requests.Settle)
    def post(self, request: Request, run_id: str) -> Response:
        """A person says what became of an attempt whose outcome is unknown."""
        return _reported(*steps.settle(self.caller, run_id, self.run_body(requests.Settle, run_id, "settle")))


def _reported(run: Run, step: Step) -> Response:
    return Response(
        responses.Reported(key=step.key, state=step.state, result=step.result, seq=run.seq, status=run.status)
    )
