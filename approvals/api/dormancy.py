from typing import Any

from django.utils import timezone
from rest_framework.request import Request
from rest_framework.response import Response

from approvals.actions import dormancy
from approvals.actions.reads import read_run
from approvals.api import histories, pages, queries, requests, responses
from approvals.api.base import Endpoint
from approvals.api.responses import Page
from approvals.api.schema import describe
from approvals.contract import budgets
from approvals.models.store import stored_world


class Sleep(Endpoint):
    @describe("ask_to_sleep", "Dormancy", responses.SleepVerdict, body=requests.Sleep)
    def post(self, request: Request, run_id: str) -> Response:
        """Send this again after every wait or restart, until the verdict is `awake`."""
        run, verdict, sleep = dormancy.sleep(self.caller, run_id, self.run_body(requests.Sleep, run_id, "work"))
        details: dict[str, Any] = {}
        if verdict == "dormant" and run.dormancy:
            details = {"wake_by": run.dormancy.wake_by}
        elif verdict == "awake":
            details = {name: getattr(sleep, name) for name in ("woken_by", "notes", "obligations", "data")}
        budget = budgets.balance(stored_world(), run, timezone.now())
        return Response(responses.SleepVerdict(verdict=verdict, seq=run.seq, budget=budget, **details))


class Sleeps(Endpoint):
    @describe("list_sleeps", "Dormancy", Page[responses.Sleep], query=queries.SeqPage)
    def get(self, request: Request, run_id: str) -> Response:
        """The run's sleeps with their notes and obligations, for a process that remembers nothing."""
        _, run = read_run(self.caller, run_id)
        return pages.by_seq(request, *histories.sleeps(run.id, **self.query(queries.SeqPage)))


class Wake(Endpoint):
    @describe("wake_run", "Dormancy", responses.Run, body=requests.Wake)
    def post(self, request: Request, run_id: str) -> Response:
        """A person ends the sleep with this key."""
        run = dormancy.wake(self.caller, run_id, **self.run_body(requests.Wake, run_id, "wake"))
        return Response(responses.run(run))


class Signals(Endpoint):
    @describe("send_signal", "Dormancy", responses.Signalled, body=requests.Signal)
    def post(self, request: Request, run_id: str) -> Response:
        """Each signal ends one sleep that waits for its name, also if it comes first."""
        received = self.run_body(requests.Signal, run_id, "signal")
        run = dormancy.signal(self.caller, run_id, received)
        return Response(responses.Signalled(key=received.key, used=received.key not in run.signals))


class Budget(Endpoint):
    @describe("read_budget", "Dormancy", budgets.Balance)
    def get(self, request: Request, run_id: str) -> Response:
        """How much more the run may sleep."""
        return Response(budgets.balance(*read_run(self.caller, run_id), timezone.now()))

    @describe("extend_budget", "Dormancy", responses.Run, body=requests.ExtendBudget)
    def post(self, request: Request, run_id: str) -> Response:
        """A person gives this run more sleeps or more time. It does not resume the run."""
        run = dormancy.extend_budget(self.caller, run_id, self.run_body(requests.ExtendBudget, run_id, "extend"))
        return Response(responses.run(run))
