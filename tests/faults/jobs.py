"""Keeping the agents supplied with runs."""

import time

from tests.faults import scenes, work

_OPEN_AT_ONCE = 40
_QUEUED_AT_ONCE = 2  # so that a slow machine gets less work, and not a flood of runs that nobody takes
_LOOK_AFTER_SECONDS = 10


class Jobs:
    def __init__(self, seed, effects, shop, balancer):
        self.wanted = True
        self.by_run = {}
        self.planned = {}  # each ref's job and effect
        self.open = {}
        self._routine = scenes.routine_effects(effects)
        self._seed, self._shop, self._balancer = seed, shop, balancer

    def supply(self, before_start, after_end):
        """Both are called with the job."""
        for run, looked_at in self.open.copy().items():
            has_ended = run in self._balancer.ended
            # A node may die before it acknowledges the end.
            if not has_ended and time.monotonic() > looked_at + _LOOK_AFTER_SECONDS:
                self.open[run] = time.monotonic()
                has_ended = self._shop.get(f"/runs/{run}")["ended_at"]
            if has_ended:
                after_end(self.by_run[run])
                del self.open[run]
        while self.wanted and self._has_room():
            job = scenes.job(self._seed, len(self.by_run), self._routine)
            before_start(job)
            self._open(job)

    def _has_room(self):
        queued = [run for run in self.open if run not in self._balancer.claimed]
        return len(self.open) < _OPEN_AT_ONCE and len(queued) < _QUEUED_AT_ONCE

    def _open(self, job):
        self.planned |= {effect["ref"]: (job, effect) for effect in job.effects}
        declared = {"heartbeat_seconds": work.HEARTBEAT_SECONDS, "prohibited_interruptions": [work.TRANSFER]}
        declared["pause_points"] = ["wire"]  # which a pause with no grace must not wait for
        task = {"task": "job", "input": {"actions": job.actions}}
        run = self._shop.open(f"job-{job.number}", f"Do job {job.number}", **task, **declared)
        job.run = run.id
        self.by_run[run.id], self.open[run.id] = job, time.monotonic()
        run.release(seq=1)
