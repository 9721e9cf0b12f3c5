"""Clearing the owner's escalations."""

import time
from random import Random

from tests.faults import work
from tests.faults.people.notes import act


class Settling:
    def __init__(self, seed, notes, people, jobs, ledger, stopping):
        self._notes, self._jobs, self._ledger, self._stopping = notes, jobs, ledger, stopping
        self._owner = people[work.OWNER]
        self._random = Random(f"{seed} settling")
        self._settle_at = {}

    def attend_to_escalations(self):
        for escalation in self._owner.get("/escalations", status="open")["results"]:
            if escalation["kind"] == "unknown_outcome":
                if escalation["id"] not in self._settle_at:
                    self._settle_at[escalation["id"]] = self._put_off(escalation["subject"])
                if self._settle_at[escalation["id"]] < time.monotonic():
                    self._settle(escalation["run"], escalation["subject"])
            elif escalation["kind"] in ("contradiction", "interrupted", "not_undone"):
                act(self._owner, f"/escalations/{escalation['id']}/acknowledge")

    def _put_off(self, key):
        """When to settle it: sometimes before a retry or a late report, sometimes after."""
        job, effect = self._jobs.planned.get(key, (None, {}))
        if effect.get("cue") != "send no receipt" or not job.run:
            return time.monotonic() + self._random.uniform(0, 5)
        # Switching it off and on again makes the agent ask for the step while it is still in doubt.
        with self._stopping.paused("run", job.run):
            pass
        return time.monotonic() + 2

    def _settle(self, run, key):
        [step] = [step for step in self._owner.get(f"/runs/{run}/steps")["results"] if step["key"] == key]
        for attempt in (attempt["id"] for attempt in step["attempts"] if attempt["outcome"] == "unknown"):
            receipt = self._ledger.investigate(attempt)
            found = {"outcome": "done", "result": receipt} if receipt else {"outcome": "not_run"}
            if receipt:  # before it is sent, since its answer may be lost
                self._notes.settled_as_done.add(key)
            if act(self._owner, f"/runs/{run}/settle", key=key, attempt=attempt, **found):
                self._notes.counts[f"settle as {found['outcome']}"] += 1
