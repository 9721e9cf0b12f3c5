from rest_framework.request import Request
from rest_framework.response import Response

from approvals import access, sizes
from approvals.actions import deadlines, runs
from approvals.actions.reads import read_run
from approvals.api import histories, pages, queries, requests, responses
from approvals.api.base import Endpoint, given
from approvals.api.responses import Page
from approvals.api.schema import describe
from approvals.live.topics import claimable, provisional
from approvals.models.store import stored_world
from audit import journal


class Runs(Endpoint):
    @describe("list_runs", "Runs", Page[responses.Run], query=queries.RunFilter)
    def get(self, request: Request) -> Response:
        """The runs that the caller may see, newest first."""
        query = self.query(queries.RunFilter)
        rows = access.visible_runs(stored_world(), self.caller)
        deadlines.enforce(rows)
        rows = rows.filter(**given(query, "status", "agent", "parent"))
        if query.get("liveness"):
            rows = rows.filter(lost=query["liveness"] == "lost")
        return pages.newest_first(request, rows, "opened_at", query["limit"], responses.runs)

    @describe("open_run", "Runs", responses.Run, body=requests.OpenRun, also={201: responses.Run})
    def post(self, request: Request) -> Response:
        """Opens a run (201), or returns the one that this agent has with that key and parent (200)."""
        access.require_agent(self.caller)
        run, is_new = runs.open_run(self.caller, self.body(requests.OpenRun))
        return Response(responses.run(run), status=201 if is_new else 200)


class Run(Endpoint):
    @describe("read_run", "Runs", responses.Run, query=queries.RunQuery)
    def get(self, request: Request, run_id: str) -> Response:
        """With `after` and `wait`, answers once the run's `seq` is greater, or the time is up."""
        query = self.query(queries.RunQuery)
        _, run = read_run(self.caller, run_id)
        response = Response(responses.run(run))
        return response if run.seq > query["after"] else provisional(response, run.stream, query["wait"])


class Journal(Endpoint):
    @describe("read_journal", "Runs", Page[journal.Line], query=queries.SeqPage)
    def get(self, request: Request, run_id: str) -> Response:
        """The run's entries. The WebSocket `/ws/runs/{id}?after=SEQ` streams the same."""
        _, run = read_run(self.caller, run_id)
        query = self.query(queries.SeqPage)
        entries, more = sizes.first_page(journal.read(run.stream, query["after"]), query["limit"])
        return pages.by_seq(request, [*map(journal.Line.of, entries)], more)


class Memos(Endpoint):
    @describe("list_memos", "Runs", Page[responses.Memo], query=queries.SeqPage)
    def get(self, request: Request, run_id: str) -> Response:
        """What the run has remembered, oldest first."""
        run = access.run_for(stored_world(), self.caller, run_id)
        return pages.by_seq(request, *histories.memos(run.id, **self.query(queries.SeqPage)))

    @describe("store_memo", "Runs", responses.Remembered, body=requests.Memo)
    def post(self, request: Request, run_id: str) -> Response:
        """Remembers something that has no side effect, such as a model's reply. The first value stays."""
        run, memo = runs.remember(self.caller, run_id, **self.run_body(requests.Memo, run_id, "work"))
        return Response(responses.Remembered(key=memo.key, value=memo.value, seq=run.seq, status=run.status))


class Checkpoint(Endpoint):
    @describe("store_checkpoint", "Runs", responses.Run, body=requests.Checkpoint)
    def post(self, request: Request, run_id: str) -> Response:
        """Updates what people see of the run's plan and context. 409 while a person's edit is unconfirmed."""
        run = runs.checkpoint(self.caller, run_id, self.run_body(requests.Checkpoint, run_id, "work"))
        return Response(responses.run(run))


class Heartbeat(Endpoint):
    @describe("send_heartbeat", "Workers", responses.Run, body=requests.Heartbeat)
    def post(self, request: Request, run_id: str) -> Response:
        """Shows that the agent is alive, and renews the leases of the attempts that are still live."""
        run = runs.heartbeat(self.caller, run_id, **self.run_body(requests.Heartbeat, run_id, "work"))
        return Response(responses.run(run))


class Release(Endpoint):
    @describe("release_run", "Workers", responses.Run, body=requests.Release)
    def post(self, request: Request, run_id: str) -> Response:
        """No process is working on the run now. It is offered to workers as soon as it can move."""
        run = runs.release(self.caller, run_id, **self.run_body(requests.Release, run_id, "work"))
        return Response(responses.run(run))


class Claim(Endpoint):
    @describe("claim_run", "Workers", responses.Run, body=requests.Claim, also={204: None})
    def post(self, request: Request) -> Response:
        """Hands one resumable or lost run to one worker, or answers 204."""
        access.require_agent(self.caller)
        body = self.body(requests.Claim)
        if run := runs.claim(self.caller, body["worker"], body.get("tasks")):
            return Response(responses.run(run))
        return provisional(Response(status=204), claimable(self.caller.name), body["wait"])


class Finish(Endpoint):
    @describe("finish_run", "Runs", responses.Run, body=requests.Finish)
    def post(self, request: Request, run_id: str) -> Response:
        """Ends the run and withdraws its approvals. 409 while a step is in flight or a pause stands."""
        run = runs.finish(self.caller, run_id, self.run_body(requests.Finish, run_id, "work"))
        return Response(responses.run(run))
