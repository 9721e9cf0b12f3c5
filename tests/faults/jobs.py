"""Keeping the agents supplied with runs."""

import time

from tests.faults import work

_OPEN_AT_ONCE = 40
_QUEUED_AT_ONCE = 2  # so that a slow machine gets less work, and not a flood of runs that nobody takes
_LOOK_AFTER_SECONDS = 10


class Jobs:
    def __init__(self, seed, shop, balancer):
        self.wanted = True
        self.actions = {}
        self.open = {}
        self._seed, self._shop, self._balancer = seed, shop, balancer

    def supply(self):
        for run, looked_at in self.open.copy().items():
            if run in self._balancer.finished:
                del self.open[run]
            elif time.monotonic() > looked_at + _LOOK_AFTER_SECONDS:  # a node may die before it acknowledges the end
                self.open[run] = time.monotonic()
                if self._shop.get(f"/runs/{run}")["ended_at"]:
                    del self.open[run]
        while self.wanted and self._has_room():
            self._open_next()

    def _has_room(self):
        queued = [run for run in self.open if run not in self._balancer.claimed]
        return len(self.open) < _OPEN_AT_ONCE and len(queued) < _QUEUED_AT_ONCE

    def _open_next(self):
        number = len(self.actions)
        actions = work.job(self._seed, number)
        declared = {"heartbeat_seconds": work.HEARTBEAT_SECONDS, "prohibited_interruptions": [work.TRANSFER]}
        run = self._shop.open(f"job-{number}", f"Do job {number}", task="job", input={"actions": actions}, **declared)
        self.actions[run.id], self.open[run.id] = actions, time.monotonic()
        run.release(seq=1)
