"""All that an agent needs in order to be governed, with nothing but the standard library.

A task runs from the top each time that its run can move. Steps already done come back from the journal.
"""

import json
import sys
import time
import urllib.request
import uuid
from collections.abc import Callable, Mapping
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError

from agentpause.demo.ledger import Declined, Ledger

Json = dict[str, Any]
Task = Callable[["Run"], Any]
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Refused(Exception):
    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class Held(Exception):
    """The run cannot move for now. `seq` is as far as this process has seen."""

    def __init__(self, seq: int) -> None:
        self.seq = seq


class Caller:
    def __init__(self, url: str, token: str) -> None:
        self._url = url
        self._token = token

    def call(self, path: str, body: Json | None = None) -> Any:
        """Every request is safe to send again. While the portal does not answer, nothing runs."""
        request = urllib.request.Request(
            f"{self._url}/api/v1{path}",
            data=None if body is None else json.dumps(body).encode(),
            headers={"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"},
        )
        while True:
            try:
                with _direct.open(request, timeout=90) as response:
                    return json.loads(response.read() or "null")
            except HTTPError as error:
                if error.code < 500 and error.code != 429:
                    raise Refused(error.code, json.load(error)["detail"]) from None
            except (OSError, HTTPException):
                pass
            time.sleep(1)


class Agent(Caller):
    def __init__(self, name: str, url: str, token: str, ledger: Ledger) -> None:
        super().__init__(url, token)
        self.name = name
        self.ledger = ledger

    def say(self, text: str) -> None:
        sys.stdout.write(f"{self.name:>14} | {text}\n")  # in one write, since threads share the terminal
        sys.stdout.flush()

    def submit(self, opening: Json) -> Json:
        """Open a run, and leave it for a worker."""
        run: Json = self.call("/runs", opening)
        if run["worker"] is None:
            self.call(f"/runs/{run['id']}/release", {"seq": run["seq"]})
        return run

    def work(self, tasks: Mapping[str, Task]) -> None:
        while True:
            if claimed := self.call("/runs/claim", {"worker": f"{self.name} worker", "tasks": [*tasks], "wait": 60}):
                Run(self, claimed).drive(tasks[claimed["task"]])


def connect(url: str, tokens: Mapping[str, str], ledger: str) -> dict[str, Agent]:
    return {name: Agent(name, url, token, Ledger(Path(ledger))) for name, token in tokens.items()}


class Run:
    def __init__(self, agent: Agent, state: Json) -> None:
        self.agent = agent
        self.state = state

    def post(self, route: str, **body: Any) -> Any:
        try:
            return self.agent.call(f"/runs/{self.state['id']}/{route}", body)
        except Refused as refusal:
            if refusal.status != 409:
                raise
            raise Held(self.state["seq"]) from None  # a person paused, edited or aborted it meanwhile

    def steps(self) -> dict[str, Json]:
        return {step["key"]: step for step in self.agent.call(f"/runs/{self.state['id']}/steps")["results"]}

    def drive(self, task: Task) -> None:
        try:
            if self.state["undo_queue"]:
                self._undo()
                raise Held(self.state["seq"])
            if self.state["edits"]:
                self._confirm(self.state["seq"])  # the task is about to read the edited state
            try:
                self.post("finish", outcome="completed", result=task(self))
            except Refused as refusal:
                self.post("finish", outcome="failed", result=str(refusal))
        except Held as held:
            self.post("release", seq=held.seq)

    def ask(self, key: str, **step: Any) -> Json:
        """Returns the verdict `go`, `done`, `failed` or `denied`."""
        while True:
            verdict: Json = self.post("steps", key=key, attempt=uuid.uuid4().hex, **step)
            if verdict["verdict"] in ("go", "done", "failed", "denied"):
                return verdict
            if verdict["verdict"] != "recheck":
                raise Held(verdict["seq"])
            if verdict["edits"]:
                raise Held(self.state["seq"])  # to start again, from the edited state
            self._confirm(verdict["seq"])

    def act(
        self,
        key: str,
        tool: str,
        args: Json,
        *,
        seconds: float = 0,
        undo: str = "",
        retry_safe: bool = True,
        **more: Any,
    ) -> Json:
        """Ask, have the effect only on `go`, and report it. Returns the verdict `done`, `failed` or `denied`."""
        while (verdict := self.ask(key, tool=tool, args=args, retry_safe=retry_safe, **more))["verdict"] == "go":
            time.sleep(seconds)
            granted = verdict["args"]  # a person may have steered them
            try:
                self.agent.ledger.record(tool, granted, verdict["idempotency_key"] if retry_safe else None)
            except Declined as declined:
                report: Json = {"outcome": "failed", "error": str(declined)}
            else:
                reversal = {"tool": undo, "args": granted} if undo else None
                report = {"outcome": "done", "result": {"receipt": verdict["attempt"][:8]}, "undo": reversal}
            self.post("results", key=key, attempt=verdict["attempt"], **report)
        return verdict

    def sleep(self, key: str, **terms: Any) -> Json:
        """Returns the verdict `awake`. Until then, no process needs to hold the run."""
        verdict: Json = self.post("sleep", key=key, **terms)
        if verdict["verdict"] != "awake":
            raise Held(verdict["seq"])
        return verdict

    def _confirm(self, seq: int) -> None:
        working = dict.fromkeys(self.state["credentials"], True)  # the ledger is a file, and needs none
        self.post("recheck", seq=seq, credentials=working)

    def _undo(self) -> None:
        steps = self.steps()
        for key in self.state["undo_queue"]:
            tool, args = steps[key]["tool"], steps[key]["args"]
            self.agent.say(f"{tool} {json.dumps(args)}: {self.act(key, tool, args)['verdict']}")
