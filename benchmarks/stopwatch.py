"""Timing a run's steps one by one, in the agent's process."""

import math
import statistics
import time
from itertools import pairwise

from benchmarks.cpu import Meter, Processes
from benchmarks.findings import Sample


class Stopwatch:
    """Pass `more` to a run. It lets `skip` steps by, and times `count` more, or as many as begin within `seconds`."""

    def __init__(self, processes: Processes, skip: int, count: float = math.inf, seconds: float = math.inf) -> None:
        self._processes, self._skip, self._count, self._seconds = processes, skip, count, seconds
        self._times: list[float] = []
        self.done = 0

    def more(self, done: int) -> bool:
        self.done = done
        if done < self._skip:
            return True
        if done == self._skip:
            self._meter = Meter(self._processes)
        self._times.append(time.perf_counter())
        timed = done - self._skip
        if timed < self._count and self._times[-1] - self._times[0] < self._seconds:
            return True
        self._cpu = self._meter.per(timed)
        return False

    def sample(self) -> Sample:
        sample = Sample.of([later - earlier for earlier, later in pairwise(self._times)], self._cpu)
        sample.notes["mean, ms"] = statistics.mean(sample.timings)
        return sample
