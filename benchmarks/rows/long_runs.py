"""A run of many steps: resuming it, and what one more step costs."""

import uuid
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor

from benchmarks.cpu import Processes
from benchmarks.findings import LARGE, SMALL, Finding, Sample, Target, in_turns, require
from benchmarks.stage import DBOS, OURS, SYSTEMS, Stage
from benchmarks.stopwatch import Stopwatch
from benchmarks.systems.base import System
from benchmarks.systems.client import Client

ROWS = ("resuming", "length")
_KEY = "long-run"
_EARLY = 10


def measure(stage: Stage, names: Collection[str]) -> Iterator[Finding]:
    systems = [system for system in stage.systems if "resuming" in names or system == OURS]
    lengths, hosts = dict.fromkeys(systems, stage.sizes.steps), [stage.host(system) for system in systems]
    with ThreadPoolExecutor() as threads:  # nothing is being timed yet
        list(threads.map(lambda host: host.call(_begin, _KEY, stage.sizes.steps), hosts))
    for system in systems:
        stage.settle(system)
    if "resuming" in names:
        yield _resuming(stage, lengths)
    if "length" in names and OURS in systems:
        yield _length(stage, lengths[OURS])


def _resuming(stage: Stage, lengths: dict[str, int]) -> Finding:
    series: dict[str, list[Sample]] = {system: [] for system in SYSTEMS}
    for system in in_turns(stage.systems, stage.sizes.repetitions):
        meter = stage.meter(system)
        seconds = stage.host(system).call(_resume, lengths[system])
        series[system].append(Sample(1000 * seconds, meter.per(1)))
        lengths[system] += 1
        stage.settle(system)
    return Finding(f"Resuming {stage.sizes.steps:,} steps, ms", series, Target(DBOS, (OURS,), "at least", 20))


def _length(stage: Stage, length: int) -> Finding:
    host, count = stage.host(OURS), stage.sizes.timed_steps
    series: dict[str, list[Sample]] = {SMALL: [], LARGE: []}
    for size in in_turns([SMALL, LARGE], stage.sizes.repetitions):
        if size == SMALL:
            key, done = uuid.uuid4().hex, _EARLY
            host.call(_begin, key, done)
        else:
            key, done, length = _KEY, length, length + count
        stage.settle(OURS)
        series[size].append(host.call(_go_on, key, stage.around(stage.portal, host.pid), done, count))
    measure = f"A governed step after {_EARLY} and after {stage.sizes.steps:,}, ms"
    return Finding(measure, series, Target(LARGE, (SMALL,), "at most", 1.2))


def _begin(system: System, key: str, steps: int) -> None:
    system.begin_long_run(key, steps)
    system.require_stored(key, "steps", steps)


def _resume(system: System, steps: int) -> float:
    before = system.effect_count
    seconds = system.resume_long_run(_KEY, steps)
    require(system.effect_count == before + 1, f"{type(system).__name__} did not go on with exactly the next step.")
    return seconds


def _go_on(client: System, key: str, processes: Processes, done: int, count: int) -> Sample:
    assert isinstance(client, Client)
    watch = Stopwatch(processes, done, count)
    client.continue_long_run(key, watch.more)
    client.require_stored(key, "steps", done + count)
    return watch.sample()
