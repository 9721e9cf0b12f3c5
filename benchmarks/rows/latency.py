"""From the start of the call that decides to the waiting agent's next effect."""

import random
import time
import uuid
from collections.abc import Iterator

from benchmarks.findings import Finding, Sample, Target, in_turns
from benchmarks.stage import DBOS, OURS, SYSTEMS, Stage
from benchmarks.systems.base import System

_WARM_UP = 3


def measure(stage: Stage) -> Iterator[Finding]:
    series: dict[str, list[Sample]] = {system: [] for system in SYSTEMS}
    for system in stage.systems:
        _sample(stage, system, _WARM_UP)
    for system in in_turns(stage.systems, stage.sizes.repetitions):
        series[system].append(_sample(stage, system, stage.sizes.timings))
    yield Finding("Decision to the next effect, ms", series, Target(OURS, (DBOS,), "at most", 1))


def _sample(stage: Stage, system: str, count: int) -> Sample:
    host, prefix = stage.host(system), uuid.uuid4().hex[:12]
    seconds = [host.call(_decide, f"{prefix}-{number}") for number in range(count)]
    stage.settle(system)
    host.call(System.require_stored, prefix, "cycles", count)
    return Sample.of(seconds)


def _decide(system: System, key: str) -> float:
    started = 0.0

    def think() -> None:
        """Long enough that the agent is waiting, and uneven, so as not to fall in step with anyone's polling."""
        nonlocal started
        time.sleep(random.uniform(0.03, 0.08))
        started = time.perf_counter()

    system.waiting_cycle(key, think)
    return system.effects[key] - started
