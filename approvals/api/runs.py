"""/runs: what agents do with their runs, and an action for each command on a run."""

from collections.abc import Callable, Iterable
from typing import Any, cast

from django.utils import timezone
from msgspec import UNSET
from msgspec.structs import replace
from rest_framework.decorators import action
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from approvals import access
from approvals.api import pages, serializers
from approvals.api.base import EndpointSet, given
from approvals.api.schema import describe, describe_command
from approvals.commands import deadlines, dormancy, restores, runs, steps
from approvals.commands.base import RunCommand
from approvals.commands.catalogue import RUN_COMMANDS
from approvals.commands.deadlines import read_run
from approvals.commands.fields import StrictSerializer
from approvals.domain.dormancy import budgets
from approvals.domain.events import StepReported
from approvals.domain.records import Run
from approvals.domain.refusals import Refusal
from approvals.domain.steps.asking import StepRequest
from approvals.live.topics import claimable, provisional
from approvals.models.store import stored_state
from approvals.selectors import histories, responses, sizes
from approvals.selectors.responses import Page
from audit import journal as log


class RunViewSet(EndpointSet):
    lookup_field = "run_id"

    def agents_body(self, shape: type[StrictSerializer], run_id: str) -> Any:
        """Anyone but the run's agent is told that they may not act, and not what their body lacks."""
        try:
            return self.body(shape)
        except ValidationError:
            access.run_for(stored_state(), self.caller, run_id, access.OWN_AGENT)
            raise

    @describe("list_runs", "Runs", Page[responses.Run], query=serializers.RunFilter)
    def list(self, request: Request) -> Response:
        """The runs that the caller may see, newest first."""
        query, rows = self.query(serializers.RunFilter), access.visible_runs(stored_state(), self.caller)
        deadlines.enforce(rows)
        rows = rows.filter(**given(query, "status", "agent", "parent", "acts_for", "project"))
        if query.get("liveness"):
            rows = rows.filter(lost=query["liveness"] == "lost")
        return pages.newest_first(request, rows, "opened_at", query["limit"], responses.runs)

    @describe("open_run", "Runs", responses.Run, body=serializers.OpenRun, also={201: responses.Run})
    def create(self, request: Request) -> Response:
        """Opens a run (201), or returns the one that this agent has with that key and parent (200)."""
        access.require_agent(self.caller)
        opening, also = self.body(serializers.OpenRun)
        run, is_new = runs.open_run(self.caller, opening)
        step = _or_refusal(self._verdict, run.id, *also["step"]) if "step" in also else UNSET
        run = run if step is UNSET else stored_state().run(run.id)
        return Response(replace(self._run(run, also["history"]), step=step), status=201 if is_new else 200)

    @describe("read_run", "Runs", responses.Run, query=serializers.RunQuery)
    def retrieve(self, request: Request, run_id: str) -> Response:
        """With `after` and `wait`, answers once the run's `seq` is greater, or the time is up."""
        query = self.query(serializers.RunQuery)
        _, run = read_run(self.caller, run_id)
        response = Response(self._run(run, query["history"]))
        return response if run.seq > query["after"] else provisional(response, run.stream, query["wait"])

    @describe("read_journal", "Runs", Page[log.Line], query=serializers.SeqPage)
    @action(["get"], detail=True)
    def journal(self, request: Request, run_id: str) -> Response:
        """The run's entries. The WebSocket `/ws/runs/{id}?after=SEQ` streams the same."""
        _, run = read_run(self.caller, run_id)
        query = self.query(serializers.SeqPage)
        entries, more = sizes.first_page(log.read(run.stream, query["after"]), query["limit"])
        return pages.by_seq(request, [*map(log.Line.of, entries)], more)

    @describe("list_memos", "Runs", Page[responses.Memo], query=serializers.SeqPage)
    @action(["get"], detail=True)
    def memos(self, request: Request, run_id: str) -> Response:
        """What the run has remembered, oldest first."""
        run = access.run_for(stored_state(), self.caller, run_id)
        return pages.by_seq(request, *histories.memos(run.id, **self.query(serializers.SeqPage)))

    @describe("store_memo", "Runs", responses.Remembered, body=serializers.Memo)
    @memos.mapping.post
    def store_memo(self, request: Request, run_id: str) -> Response:
        """Remembers something that has no side effect, such as a model's reply. The first value stays."""
        run, memo = runs.remember(self.caller, run_id, **self.agents_body(serializers.Memo, run_id))
        return Response(responses.Remembered(key=memo.key, value=memo.value, seq=run.seq, status=run.status))

    @describe("store_checkpoint", "Runs", responses.Run, body=serializers.Checkpoint)
    @action(["post"], detail=True)
    def checkpoint(self, request: Request, run_id: str) -> Response:
        """Updates what people see of the run's plan and context. 409 while a person's edit is unconfirmed."""
        run = runs.checkpoint(self.caller, run_id, self.agents_body(serializers.Checkpoint, run_id))
        return Response(responses.run(run))

    @describe("finish_run", "Runs", responses.Run, body=serializers.Finish)
    @action(["post"], detail=True)
    def finish(self, request: Request, run_id: str) -> Response:
        """Ends the run and withdraws its approvals. 409 while a step is in flight or a pause stands."""
        return Response(responses.run(runs.finish(self.caller, run_id, *self.agents_body(serializers.Finish, run_id))))

    @describe("list_steps", "Steps", Page[responses.Step], query=serializers.SeqPage)
    @action(["get"], detail=True, url_path="steps")
    def list_steps(self, request: Request, run_id: str) -> Response:
        """The run's steps, in the order in which they were first proposed."""
        _, run = read_run(self.caller, run_id)
        return pages.by_seq(request, *histories.steps(run.id, **self.query(serializers.SeqPage)))

    @describe("ask_to_act", "Steps", responses.Verdict, body=serializers.Step)
    @list_steps.mapping.post
    def ask(self, request: Request, run_id: str) -> Response:
        """Execute only on `go`, with the `args` that it gives. Send this again after every wait or restart."""
        return Response(self._verdict(run_id, *self.agents_body(serializers.Step, run_id)))

    @describe("report_result", "Steps", responses.Reported, body=serializers.Result)
    @action(["post"], detail=True)
    def results(self, request: Request, run_id: str) -> Response:
        """Says how a granted attempt went. Accepted whatever the run's status, also late."""
        return Response(self._reported(run_id, self.agents_body(serializers.Result, run_id)))

    @describe("send_batch", "Steps", responses.Batch, body=serializers.Batch)
    @action(["post"], detail=True)
    def batch(self, request: Request, run_id: str) -> Response:
        """Takes the reports and then the steps of parallel calls, each as if it had been sent alone."""
        access.run_for(stored_state(), self.caller, run_id, access.OWN_AGENT)
        sent = self.body(serializers.Batch)
        reported = [_or_refusal(self._reported, run_id, report) for report in sent["results"]]
        return Response(responses.Batch(reported, [_or_refusal(self._verdict, run_id, *s) for s in sent["steps"]]))

    @describe("recheck_run", "Control", responses.Run, body=serializers.Recheck)
    @action(["post"], detail=True)
    def recheck(self, request: Request, run_id: str) -> Response:
        """The agent confirms its credentials and a person's edits. A `false` pauses the run and escalates."""
        run = runs.recheck(self.caller, run_id, **self.agents_body(serializers.Recheck, run_id))
        return Response(responses.run(run))

    @describe("send_heartbeat", "Workers", responses.Run, body=serializers.Heartbeat)
    @action(["post"], detail=True)
    def heartbeat(self, request: Request, run_id: str) -> Response:
        """Shows that the agent is alive, and renews the leases of the attempts that are still live."""
        run = runs.heartbeat(self.caller, run_id, **self.agents_body(serializers.Heartbeat, run_id))
        return Response(responses.run(run))

    @describe("release_run", "Workers", responses.Run, body=serializers.Release)
    @action(["post"], detail=True)
    def release(self, request: Request, run_id: str) -> Response:
        """No process is working on the run now. It is offered to workers as soon as it can move."""
        run = runs.release(self.caller, run_id, **self.agents_body(serializers.Release, run_id))
        return Response(responses.run(run))

    @describe("claim_run", "Workers", responses.Run, body=serializers.Claim, also={204: None})
    @action(["post"], detail=False)
    def claim(self, request: Request) -> Response:
        """Hands one resumable or lost run to one worker, or answers 204."""
        access.require_agent(self.caller)
        body = self.body(serializers.Claim)
        if run := runs.claim(self.caller, body["worker"], body.get("tasks")):
            return Response(self._run(run, body["history"]))
        return provisional(Response(status=204), claimable(self.caller.name), body["wait"])

    @describe("ask_to_sleep", "Dormancy", responses.SleepVerdict, body=serializers.Sleep)
    @action(["post"], detail=True)
    def sleep(self, request: Request, run_id: str) -> Response:
        """Send this again after every wait or restart, until the verdict is `awake`."""
        run, verdict, sleep = dormancy.sleep(self.caller, run_id, self.agents_body(serializers.Sleep, run_id))
        details: dict[str, Any] = {}
        if verdict == "dormant" and run.dormancy:
            details = {"wake_by": run.dormancy.wake_by}
        elif verdict == "awake":
            details = {name: getattr(sleep, name) for name in ("woken_by", "notes", "obligations", "data")}
        budget = budgets.balance(stored_state(), run, timezone.now())
        return Response(responses.SleepVerdict(verdict=verdict, seq=run.seq, budget=budget, **details))

    @describe("list_sleeps", "Dormancy", Page[responses.Sleep], query=serializers.SeqPage)
    @action(["get"], detail=True)
    def sleeps(self, request: Request, run_id: str) -> Response:
        """The run's sleeps with their notes and obligations, for a process that remembers nothing."""
        _, run = read_run(self.caller, run_id)
        return pages.by_seq(request, *histories.sleeps(run.id, **self.query(serializers.SeqPage)))

    @describe("read_budget", "Dormancy", budgets.Balance)
    @action(["get"], detail=True)
    def budget(self, request: Request, run_id: str) -> Response:
        """How much more the run may sleep."""
        return Response(budgets.balance(*read_run(self.caller, run_id), timezone.now()))

    def _run(self, run: Run, with_history: bool) -> responses.Run:
        has_its_result = run.task and run.ending in ("completed", "failed") and not run.undo_queue
        if has_its_result or not with_history:
            return responses.run(run)
        return replace(responses.run(run), history=pages.history(self.request, run))

    def _verdict(self, run_id: str, asked: StepRequest, seen: Iterable[str]) -> responses.Verdict:
        for mark in seen:
            restores.check_mark(mark)
        run, step, verdict = steps.ask(self.caller, run_id, asked)
        attempt, details = step.attempt if step else None, dict(verdict.details)
        if step and verdict.kind == "go":
            details["seen"] = restores.mark_of_grant(run, step)
        if step and step.approval and asked.proposal.trace:  # for its span to say who decided
            details["approval"] = step.approval
        return responses.Verdict(verdict=verdict.kind, seq=run.seq, attempt=attempt, **details)

    def _reported(self, run_id: str, report: StepReported) -> responses.Reported:
        return responses.reported(*steps.report(self.caller, run_id, report))


def _or_refusal(answer: Callable[..., Any], *arguments: Any) -> responses.Answer[Any]:
    """For one of several writes in a request, whose refusal must not hide what the others did."""
    try:
        return responses.Answer(answer(*arguments))
    except Refusal as refused:
        return responses.Answer(refusal=cast(responses.Problem, responses.refusal(refused)))


def _add_action(command: type[RunCommand]) -> None:
    def post(self: RunViewSet, request: Request, run_id: str) -> Response:
        return self.execute(command, run_id)

    post.__name__ = command.operation
    reader = getattr(RunViewSet, command.route, None)  # a GET on the same route
    routed = reader.mapping.post if reader else action(["post"], detail=True, url_path=command.route)
    setattr(RunViewSet, command.operation, describe_command(command, command.tag)(routed(post)))


for _command in RUN_COMMANDS.values():
    _add_action(_command)
