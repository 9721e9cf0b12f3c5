"""Operations a second, with a thread for each agent. The systems take turns."""

import threading
import time
import uuid
from bisect import bisect
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from benchmarks.findings import Finding, Sample, Target, in_turns
from benchmarks.sizes import Sizes
from benchmarks.stage import DBOS, LANGGRAPH, OURS, SYSTEMS, Stage, progress
from benchmarks.systems.base import System, Work

_OPENING_SECONDS = 120


class _Row(NamedTuple):
    title: str
    work: Work
    crowded: bool
    target: Target


class _Trial(NamedTuple):
    system: str
    work: Work
    agents: int


ROWS = {
    "memos": _Row("Memos", "memos", False, Target(OURS, (DBOS,), "at least", 1)),
    "crowd": _Row("Memos", "memos", True, Target(OURS, (DBOS, LANGGRAPH), "at least", 1.5)),
    "steps": _Row("Governed steps", "steps", False, Target(OURS, (DBOS,), "at least", 0.5)),
    "cycles": _Row("Approval cycles", "cycles", False, Target(OURS, (DBOS,), "at least", 1)),
}


def measure(stage: Stage, names: Collection[str]) -> Iterator[Finding]:
    sizes, rows = stage.sizes, [row for name, row in ROWS.items() if name in names]

    def trial_of(row: _Row, system: str) -> _Trial:
        work = "memos" if row.work == "steps" and system != OURS else row.work
        return _Trial(system, work, sizes.many_agents if row.crowded else sizes.few_agents)

    trials = list(dict.fromkeys(trial_of(row, system) for row in rows for system in stage.systems))
    sharing = {trial: _warm_up(stage, trial) for trial in trials}
    samples: dict[_Trial, list[Sample]] = defaultdict(list)
    for trial in in_turns(trials, sizes.repetitions):
        samples[trial].append(sample := _sample(stage, trial, sharing[trial], sizes))
        progress(f"  {trial.system}, {trial.agents} agents: {sample.value:.0f} {trial.work} a second")
    for row in rows:
        series = {system: samples[trial_of(row, system)] for system in SYSTEMS}
        yield Finding(f"{row.title} a second, {trial_of(row, OURS).agents} agents", series, row.target)


def _warm_up(stage: Stage, trial: _Trial) -> bool:
    """Whether a peer does better at this when its agents share connections. That depends on the machine."""
    sizes = stage.sizes
    short = replace(sizes, lead_in_seconds=sizes.lead_in_seconds / 2, window_seconds=sizes.window_seconds / 4)
    choices = [False] if trial.system == OURS else [False, True]
    return max(choices, key=lambda sharing: _sample(stage, trial, sharing, short).value)


def _sample(stage: Stage, trial: _Trial, sharing: bool, sizes: Sizes) -> Sample:
    host, prefix, meter = stage.host(trial.system, sharing), uuid.uuid4().hex[:12], stage.meter(trial.system, sharing)
    rate, done = host.call(_race, prefix, trial, sizes)
    notes: dict[str, float] = stage.settle(trial.system) if trial.system == OURS else {"shares connections": sharing}
    cpu = meter.per(max(done, 1))
    host.call(System.require_stored, prefix, trial.work, done)
    return Sample(rate, cpu, notes)


def _race(system: System, prefix: str, trial: _Trial, sizes: Sizes) -> tuple[float, int]:
    """The rate within the window, and how much was done in all."""
    stop, ready = threading.Event(), threading.Barrier(trial.agents + 1, timeout=_OPENING_SECONDS)

    def agent(key: str) -> list[float]:
        """When it began, and when it finished each operation."""
        times: list[float] = []

        def more(done: int) -> bool:
            if done == 0:
                ready.wait()
            stopping = stop.is_set()  # read first, so that the last time is after the window
            times.append(time.perf_counter())
            return not stopping

        if trial.work == "cycles":
            while more(len(times)):
                system.cycle(f"{key}-{len(times)}")
        else:
            system.steps(key, trial.work, more)
        return times

    with ThreadPoolExecutor(trial.agents) as threads:
        agents = [threads.submit(agent, f"{prefix}-{index}") for index in range(trial.agents)]
        try:
            ready.wait()
            opens = time.perf_counter() + sizes.lead_in_seconds
            time.sleep(sizes.lead_in_seconds + sizes.window_seconds)
        finally:
            stop.set()
            times = [each.result() for each in agents]
    within = sum(done_by(own, opens + sizes.window_seconds) - done_by(own, opens) for own in times)
    return within / sizes.window_seconds, sum(len(own) - 1 for own in times)


def done_by(times: Sequence[float], moment: float) -> float:
    """An operation under way counts in part. Agents move in step, so whole ones would come and go in waves."""
    following = bisect(times, moment)
    if following in (0, len(times)):
        return max(following - 1, 0)
    return following - (times[following] - moment) / (times[following] - times[following - 1])
