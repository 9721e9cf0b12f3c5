"""A fresh agent in the throwaway portal, and the hands of its owner."""

import os
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from unittest.mock import patch

from agentpause_client.drivers import BLOCKING, run_blocking
from agentpause_client.errors import UsageError
from agentpause_client.execution.state import ENDINGS, run_path
from agentpause_client.holds import PendingApproval
from agentpause_client.testing import server
from agentpause_client.testing.people import People
from agentpause_client.transport.portal import Portal
from agentpause_client.values import Json

REASON = "Scripted in a test"
TICK_SECONDS = 0.02


@dataclass(frozen=True)
class Approval:
    """What waits for a person: a call of `tool`, or a `question`. `rules` names the rules that asked."""

    token: str
    run: str
    key: str
    tool: str | None
    args: dict[str, Any] | None
    question: str | None
    rules: list[str]


Which = str | Approval | PendingApproval | None


class Sandbox:
    """Inside `with Sandbox()`, every Agent in the process, and in those that it starts, is this sandbox's agent.

    Its policy is that of `agent` in the file `config`, or else the `rules` and `default` given here. With
    neither, it asks about every call.
    """

    url: str
    token: str

    def __init__(
        self,
        config: str | os.PathLike[str] | None = None,
        *,
        agent: str | None = None,
        rules: Sequence[Mapping[str, Any]] | None = None,
        default: str | None = None,
    ) -> None:
        if agent and not config:
            raise UsageError('agent= chooses among those of a config file. Give that too: Sandbox("portal.yaml", ...).')
        self._config, self._like = config and str(Path(config).absolute()), agent
        self._settings: Json = {}
        if rules is not None or default:
            self._settings["policy"] = {"default": default or "allow", "rules": list(map(dict, rules or ()))}
        self._scripting = threading.local()

    def __enter__(self) -> Self:
        portal, suffix = server.shared(), uuid.uuid4().hex[:8]
        self._name, owner = f"agent-{suffix}", f"owner-{suffix}"
        self.url = portal.url
        self.token = portal.operate("create", self._name, owner, self._settings, self._config, self._like)
        self._agent = Portal(self.url, self.token, patience=0, use_proxies=False)
        self._people = People(portal, owner)
        env = {"AGENTPAUSE_URL": self.url, "AGENTPAUSE_TOKEN": self.token, "AGENTPAUSE_DIGEST_KEY": "sandbox"}
        self._undo = ExitStack()
        self._undo.callback(self._people.close)
        self._undo.callback(self._agent.connections.close)
        self._undo.enter_context(patch.dict(os.environ, env))
        self._undo.enter_context(patch.object(Portal, "stand_in", self._agent))
        return self

    def __exit__(self, *raised: object) -> None:
        self._undo.close()

    def pending(self) -> list[Approval]:
        """Oldest first."""
        found = sorted(self._list("/approvals", status="pending"), key=lambda one: one["requested_at"])
        return list(map(_approval, found))

    def runs(self) -> list[dict[str, Any]]:
        """As the API gives them, oldest first."""
        return self._list("/runs")[::-1]

    def steps(self) -> list[dict[str, Any]]:
        """Of every run, as the API gives them."""
        return [step for run in self.runs() for step in self._list(f"{run_path(run['id'])}/steps")]

    def approve(self, which: Which = None, *, reason: str = REASON, by: str | None = None) -> Approval:
        """`which` is a tool, a step's key, an Approval or a PendingApproval. It is needed if several wait."""
        return self._decide(self._find(which), by, decision="approve", reason=reason)

    def deny(self, which: Which = None, *, reason: str = REASON, by: str | None = None) -> Approval:
        return self._decide(self._find(which), by, decision="deny", reason=reason)

    def steer(
        self,
        which: Which = None,
        *,
        args: Mapping[str, Any] | None = None,
        instruction: str | None = None,
        reason: str = REASON,
        by: str | None = None,
    ) -> Approval:
        """`args` are those that change. With only an `instruction`, the call does not run."""
        approval = self._find(which)
        changed = {} if args is None else {"args": {**(approval.args or {}), **args}}
        return self._decide(approval, by, decision="steer", reason=reason, instruction=instruction, **changed)

    def answer(self, answer: Any, which: Which = None, *, reason: str = REASON, by: str | None = None) -> Approval:
        return self._decide(self._find(which), by, decision="answer", answer=answer, reason=reason)

    def pause(self, *, reason: str = REASON) -> None:
        """Pause the agent at once: its open runs, and those to come."""
        self._people.post(None, f"/agents/{self._name}/pause", reason=reason, grace_seconds=0)

    def resume(self, *, reason: str = REASON) -> None:
        """Lift that pause, and any that a run is under by itself."""
        path = f"/agents/{self._name}"
        if (state := self._people.get(f"{path}/pause"))["paused"]:
            self._people.post(None, f"{path}/resume", reason=reason, seq=state["seq"])
        for run in self._open_runs():
            if (latest := self._people.get(run_path(run["id"])))["pauses"]:
                self._people.post(None, f"{run_path(run['id'])}/resume", reason=reason, seq=latest["seq"])

    def abort(self, *, reason: str = REASON) -> None:
        """Abort every open run."""
        for run in self._open_runs():
            self._people.post(None, f"{run_path(run['id'])}/abort", reason=reason)

    @contextmanager
    def meanwhile(self, script: Callable[[], object]) -> Iterator[None]:
        """For code that blocks, as under `wait=True`. `script` runs in a thread, where decisions await approvals."""
        over, failures = threading.Event(), []

        def play() -> None:
            self._scripting.over = over
            try:
                script()
            except BaseException as failure:
                failures.append(failure)
                self.abort(reason="The test's script failed")  # or the block would wait for ever

        thread = threading.Thread(target=play, name="agentpause-sandbox", daemon=True)
        thread.start()
        try:
            yield
        except BaseException:
            if not failures:
                raise
        finally:
            over.set()
            thread.join()
        if failures:
            raise failures[0]

    def _find(self, which: Which) -> Approval:
        over = getattr(self._scripting, "over", None)
        name = which.token if isinstance(which, Approval) else getattr(which, "approval", which)
        while True:
            waiting = self.pending()
            found = [one for one in waiting if name is None or name in (one.token, one.tool, one.key)]
            if found or over is None or over.wait(TICK_SECONDS):
                break
        if len(found) == 1:
            return found[0]
        listed = "; ".join(f"{one.key}: {one.question or f'{one.tool} {one.args}'}" for one in waiting) or "nothing"
        fitting = f" that fits {name!r}" if name else ""
        raise AssertionError(f"Expected one approval{fitting}, and found {len(found)}. Waiting: {listed}.")

    def _decide(self, approval: Approval, by: str | None, **decision: Any) -> Approval:
        self._people.post(by, f"/approvals/{approval.token}/decision", **decision)
        return approval

    def _open_runs(self) -> list[Json]:
        return [run for run in self.runs() if run["status"] not in ENDINGS]

    def _list(self, path: str, **query: Any) -> list[Json]:
        if Portal.stand_in is None or Portal.stand_in is not getattr(self, "_agent", None):
            raise UsageError("Use a Sandbox inside its `with` block, and one at a time.")
        return run_blocking(self._agent.get_all(BLOCKING, path, limit=500, **query))


def _approval(approval: Json) -> Approval:
    copied = {name: approval[name] for name in ("token", "run", "key", "tool", "args", "rules")}
    return Approval(**copied, question=(approval["question"] or {}).get("prompt"))
