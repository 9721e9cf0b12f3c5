"""Operations a second, with a thread for each agent. The systems take turns."""

import threading
import time
import uuid
from bisect import bisect
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

from benchmarks.cpu import Meter
from benchmarks.findings import Finding, Sample, Target, in_turns
from benchmarks.sizes import Sizes
from benchmarks.stage import DBOS, LANGGRAPH, OURS, SYSTEMS, Stage, progress
from benchmarks.systems.base import System, Work

_OPENING_SECONDS = 120
ONE, TWO = "One web process", "Two"


class _Row(NamedTuple):
    title: str
    work: Work
    crowded: bool
    peers: tuple[str, ...]
    least: tuple[float, float]  # the ratio to reach on SQLite, and on PostgreSQL


class _Trial(NamedTuple):
    system: str
    work: Work
    agents: int


ROWS = {
    "memos": _Row("Memos", "memos", False, (DBOS,), (1.1, 0.5)),
    "crowd": _Row("Memos", "memos", True, (DBOS, LANGGRAPH), (1.5, 1.5)),
    "steps": _Row("Governed steps", "steps", False, (DBOS,), (0.6, 0.25)),
    "cycles": _Row("Approval cycles", "cycles", False, (DBOS,), (1, 0.6)),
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
        target = Target(OURS, row.peers, "at least", row.least[bool(stage.server_url)])
        yield Finding(f"{row.title} a second, {trial_of(row, OURS).agents} agents", series, target)


def measure_processes(stage: Stage) -> Iterator[Finding]:
    """How the rate grows with a second web process. SQLite has one writer, and gains nothing."""
    if not stage.server_url:
        return
    sizes, trial = stage.sizes, _Trial(OURS, "steps", stage.sizes.few_agents)
    series: dict[str, list[Sample]] = {ONE: [], TWO: []}
    with ExitStack() as stack:
        portals = {n: stack.enter_context(stage.serving(f"web_{i}", processes=i))[0] for i, n in enumerate(series, 1)}
        clients = {name: stack.enter_context(stage.client(portal)) for name, portal in portals.items()}
        for turn, name in enumerate(in_turns([ONE, TWO], sizes.repetitions + 1)):
            meter, prefix = Meter(stage.around(portals[name], clients[name].pid)), uuid.uuid4().hex[:12]
            rate, done = clients[name].call(_race, prefix, trial, sizes)
            portals[name].await_sealing()
            if turn >= len(series):  # the first of each warms it up
                series[name].append(Sample(rate, meter.per(max(done, 1))))
            clients[name].call(System.require_stored, prefix, trial.work, done)
    yield Finding(f"Governed steps a second, {trial.agents} agents", series, Target(TWO, (ONE,), "at least", 1))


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
