"""All that an agent needs in order to be governed, with nothing but the standard library.

A task runs from the top each time that its run can move. Steps already done come back from the journal.
"""

import json
import time
import urllib.request
import uuid
from collections.abc import Callable
from typing import Any
from urllib.error import HTTPError

from agentpause.demo.ledger import Ledger

Json = dict[str, Any]
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Held(Exception):
    """The run cannot move for now. `seq` is as far as this process has seen."""

    def __init__(self, seq: int) -> None:
        self.seq = seq


class Agent:
    def __init__(self, name: str, url: str, token: str, ledger: Ledger) -> None:
        self.name = name
        self.ledger = ledger
        self._url = url
        self._token = token

    def call(self, path: str, body: Json | None = None) -> Any:
        request = urllib.request.Request(
            f"{self._url}/api/v1{path}",
            data=None if body is None else json.dumps(body).encode(),
            headers={"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"},
        )
        with _direct.open(request, timeout=90) as response:
            return json.loads(response.read() or "null")

    def say(self, text: str) -> None:
        print(f"{self.name:>12} | {text}", flush=True)

    def submit(self, opening: Json) -> Json:
        """Open a run, and leave it for a worker."""
        run: Json = self.call("/runs", opening)
        if run["worker"] is None:
            self.call(f"/runs/{run['id']}/release", {"seq": run["seq"]})
        return run

    def wait_until_ended(self, run: Json) -> Json:
        while run["ended_at"] is None:
            run = self.call(f"/runs/{run['id']}?after={run['seq']}&wait=60")
        return run

    def work(self, task: Callable[["Run"], Any]) -> None:
        while True:
            if claimed := self.call("/runs/claim", {"worker": f"{self.name} worker", "wait": 60}):
                Run(self, claimed).drive(task)


class Run:
    def __init__(self, agent: Agent, state: Json) -> None:
        self.agent = agent
        self.state = state

    def post(self, route: str, **body: Any) -> Any:
        try:
            return self.agent.call(f"/runs/{self.state['id']}/{route}", body)
        except HTTPError as refusal:
            if refusal.code != 409:
                raise
            raise Held(self.state["seq"]) from None  # a person paused, edited or aborted it meanwhile

    def drive(self, task: Callable[["Run"], Any]) -> None:
        try:
            if self.state["undo_queue"]:
                self._undo()
                raise Held(self.state["seq"])
            if self.state["edits"]:
                self._confirm(self.state["seq"])  # the task is about to read the edited state
            self.post("finish", outcome="completed", result=task(self))
        except Held as held:
            self.post("release", seq=held.seq)

    def act(self, key: str, tool: str, args: Json, *, seconds: float = 0, undo: str = "", **options: Any) -> Json:
        """Ask, have the effect only on `go`, and report it. Returns the verdict `done`, `failed` or `denied`."""
        while True:
            request = {"key": key, "attempt": uuid.uuid4().hex, "tool": tool, "args": args, "retry_safe": True}
            verdict: Json = self.post("steps", **request, **options)
            if verdict["verdict"] in ("done", "failed", "denied"):
                return verdict
            if verdict["verdict"] == "go":
                time.sleep(seconds)
                self.post("results", key=key, attempt=verdict["attempt"], **self._execute(tool, verdict, undo))
            elif verdict["verdict"] == "recheck" and not verdict["edits"]:
                self._confirm(verdict["seq"])
            else:
                raise Held(self.state["seq"] if verdict["verdict"] == "recheck" else verdict["seq"])

    def sleep(self, key: str, **terms: Any) -> Json:
        """Returns the verdict `awake`. Until then, no process needs to hold the run."""
        verdict: Json = self.post("sleep", key=key, **terms)
        if verdict["verdict"] != "awake":
            raise Held(verdict["seq"])
        return verdict

    def _execute(self, tool: str, go: Json, undo: str) -> Json:
        # The arguments are the portal's: a person may have steered them.
        args = go["args"]
        if tool == "refund" and not (isinstance(args.get("amount"), int | float) and "order" in args):
            return {"outcome": "failed", "error": "A refund needs an order and an amount."}
        self.agent.ledger.record(tool, args, go["idempotency_key"])
        reversal = {"tool": undo, "args": args} if undo else None
        return {"outcome": "done", "result": {"receipt": go["idempotency_key"][:8]}, "undo": reversal}

    def _confirm(self, seq: int) -> None:
        working = dict.fromkeys(self.state["credentials"], True)  # the ledger is a file, and needs none
        self.post("recheck", seq=seq, credentials=working)

    def _undo(self) -> None:
        steps = {step["key"]: step for step in self.agent.call(f"/runs/{self.state['id']}/steps")["results"]}
        for key in self.state["undo_queue"]:
            tool, args = steps[key]["tool"], steps[key]["args"]
            self.agent.say(f"{tool} {json.dumps(args)}: {self.act(key, tool, args)['verdict']}")
