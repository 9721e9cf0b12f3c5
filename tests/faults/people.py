"""A simulated owner, who decides, pauses and settles through the API, and keeps notes of it."""

import time
from collections import Counter
from dataclasses import dataclass
from random import Random

_REASON = "Simulated"
_PAUSE_SECONDS = 0.7
_EFFECTS_PER_PAUSE = 30


@dataclass(frozen=True)
class Decision:
    """`args` are those that may run, and None for a denial."""

    ref: str
    tool: str
    args: dict | None
    at: float


@dataclass(frozen=True)
class Pause:
    """From its acknowledgement until just before its resume was sent."""

    run: str
    since: float
    until: float


class Owner:
    def __init__(self, seed, api, ledger, jobs):
        self.decisions, self.pauses, self.counts = [], [], Counter()
        self._seed, self._api, self._ledger, self._jobs = seed, api, ledger, jobs
        self._random = Random(f"{seed} owner")
        self._settle_at = {}

    def decide(self):
        for approval in self._api.get("/approvals", status="pending")["results"]:
            args = approval["args"]
            random = Random(f"{self._seed} decision {args['ref']}")
            verb = random.choices(["approve", "steer", "deny"], [6, 2, 2])[0]
            steered = {**args, "amount": random.randrange(1, args["amount"])}
            allowed = {"approve": args, "steer": steered, "deny": None}[verb]
            decision = Decision(args["ref"], approval["tool"], allowed, time.monotonic())
            more = {"args": steered} if verb == "steer" else {}
            if self._act(f"/approvals/{approval['token']}/decision", decision=verb, **more):
                self.decisions.append(decision)
                self.counts[verb] += 1

    def pause_and_resume(self):
        is_due = self._ledger.effects > (len(self.pauses) + 1) * _EFFECTS_PER_PAUSE
        if not (is_due and self._jobs.wanted and (runs := list(self._jobs.open))):
            return
        run = self._random.choice(runs)
        if paused := self._act(f"/runs/{run}/pause", grace_seconds=0):
            since = time.monotonic()
            time.sleep(_PAUSE_SECONDS)
            self.pauses.append(Pause(run, since, time.monotonic()))
            self._act(f"/runs/{run}/resume", seq=paused["seq"])
            self.counts["pause"] += 1

    def attend_to_escalations(self):
        for escalation in self._api.get("/escalations", status="open")["results"]:
            if escalation["kind"] == "unknown_outcome":
                # Sometimes before a retry or a late report, sometimes after.
                due = self._settle_at.setdefault(escalation["id"], time.monotonic() + self._random.uniform(0, 5))
                if due < time.monotonic():
                    self._settle(escalation["run"], escalation["subject"])
            elif escalation["kind"] in ("contradiction", "interrupted"):
                self._act(f"/escalations/{escalation['id']}/acknowledge")

    def _settle(self, run, key):
        [step] = [step for step in self._api.get(f"/runs/{run}/steps")["results"] if step["key"] == key]
        for attempt in (attempt["id"] for attempt in step["attempts"] if attempt["outcome"] == "unknown"):
            receipt = self._ledger.investigate(attempt)
            found = {"outcome": "done", "result": receipt} if receipt else {"outcome": "not_run"}
            if self._act(f"/runs/{run}/settle", key=key, attempt=attempt, **found):
                self.counts[f"settle as {found['outcome']}"] += 1

    def _act(self, path, **body):
        """None if the run had moved on."""
        response = self._api.request("POST", path, {"reason": _REASON, **body})
        assert response.status_code in (200, 409), f"{path}: {response.text}"
        return response.json() if response.status_code == 200 else None
