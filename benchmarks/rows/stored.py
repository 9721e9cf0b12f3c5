"""A governed step on a portal with a long past, against one on a new portal."""

import uuid
from collections.abc import Iterator

from benchmarks.findings import LARGE, SMALL, Finding, Sample, Target, in_turns
from benchmarks.stage import Stage
from benchmarks.stopwatch import Stopwatch
from benchmarks.systems.base import System, Work

_WARM_UP = 10


def measure(stage: Stage) -> Iterator[Finding]:
    large = stage.large_portal[0]
    entries = large.database.value("SELECT count(*) FROM audit_entry")
    series: dict[str, list[Sample]] = {SMALL: [], LARGE: []}
    with stage.serving("empty") as (empty, _), stage.client(empty) as on_empty, stage.client(large) as on_large:
        places = {SMALL: (empty, on_empty), LARGE: (large, on_large)}
        for size in in_turns([SMALL, LARGE], stage.sizes.repetitions):
            portal, client = places[size]
            watch = Stopwatch(stage.around(portal, client.pid), _WARM_UP, stage.sizes.timed_steps)
            series[size].append(client.call(time_a_run, "steps", watch))
            portal.await_sealing()
    measure = f"A governed step with no entries stored and with {entries:,}, ms"
    yield Finding(measure, series, Target(LARGE, (SMALL,), "at most", 1.2))


def time_a_run(system: System, work: Work, watch: Stopwatch) -> Sample:
    key = uuid.uuid4().hex
    system.steps(key, work, watch.more)
    system.require_stored(key, work, watch.done)
    return watch.sample()
