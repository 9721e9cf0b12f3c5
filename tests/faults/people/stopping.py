"""Pausing, resuming, aborting and undoing."""

import math
import threading
import time
from contextlib import contextmanager, nullcontext
from random import Random

from tests.faults import work
from tests.faults.people.notes import Stop, act

_PAUSE_SECONDS = 0.5
_EFFECTS_PER_PAUSE = 100


class Stopping:
    def __init__(self, seed, notes, people, jobs, ledger):
        self.to_undo = set()
        self._notes, self._people, self._jobs, self._ledger = notes, people, jobs, ledger
        self._owner = people[work.OWNER]
        self._random = Random(f"{seed} pauses")
        self._random_pauses = 0
        self._turns = {}

    @contextmanager
    def paused(self, kind, run=None):
        """One pause at a time in each place, since a resume would lift them all."""
        person = self._people[work.ADMINISTRATOR if kind == "everything" else work.OWNER]
        place = {"run": f"/runs/{run}", "agent": f"/agents/{work.SHOP}", "everything": ""}[kind]
        with self._turns.setdefault(place, threading.Lock()):
            paused = act(person, f"{place}/pause")
            since = time.monotonic()
            yield
            if paused:
                self._notes.stops.append(Stop(kind, run if kind == "run" else None, since, time.monotonic()))
                self._notes.counts[f"pause: {kind}"] += 1
                self._resume(person, place, paused["seq"])

    def pause_for_a_moment(self, kind, run, once_placed=lambda: None):
        with self.paused(kind, run):
            once_placed()
            time.sleep(_PAUSE_SECONDS)

    def pause_at_random(self):
        """To race with whatever the run is doing."""
        is_due = self._ledger.effects > (self._random_pauses + 1) * _EFFECTS_PER_PAUSE
        if is_due and self._jobs.wanted and (runs := list(self._jobs.open)):
            self._random_pauses += 1
            self.pause_for_a_moment("run", self._random.choice(runs))

    def abort(self, run):
        if act(self._owner, f"/runs/{run}/abort"):
            self._notes.stops.append(Stop("abort", run, time.monotonic(), math.inf))
            self._notes.counts["abort"] += 1

    def note_end(self, job):
        if job.is_undone:
            self.to_undo.add(job.run)

    def undo(self):
        """Asks until it is accepted, and then looks until it is over."""
        for run in self.to_undo.copy():
            if run not in self._notes.undos:
                sent_at = time.monotonic()
                # Every other one is asked for while the agent is paused, and must wait for the resume.
                with self.paused("agent") if len(self._notes.undos) % 2 else nullcontext():
                    if act(self._owner, f"/runs/{run}/undo"):
                        self._notes.undos[run] = sent_at
                        self._notes.counts["undo"] += 1
                        time.sleep(_PAUSE_SECONDS)
            elif not ((shown := self._owner.get(f"/runs/{run}"))["undo_queue"] or shown["undo_below"]):
                self.to_undo.remove(run)

    def _resume(self, person, place, seq):
        body = {"reason": "Simulated", "seq": seq}
        while (response := person.request("POST", f"{place}/resume", body)).json().get("code") == "paused_above":
            time.sleep(0.1)
        assert response.is_success or response.json()["code"] == "run_ended", response.text
