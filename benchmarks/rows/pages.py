"""The pages that an agent's owner sees, on a portal with a short past and on one with a long past."""

import time
import uuid
from collections.abc import Iterator

from benchmarks.backstage import Backstage
from benchmarks.cpu import Meter
from benchmarks.findings import LARGE, SMALL, Finding, Sample, Target, in_turns, require
from benchmarks.hosts import Host
from benchmarks.portal import Portal, hold_for_approval
from benchmarks.rest import Rest
from benchmarks.stage import Stage

_PAGES = {"Inbox": "admin:inbox", "Overview": "admin:index", "Run page": "admin:run"}
_PENDING = 20


class _Visit:
    def __init__(self, stage: Stage, portal: Portal, backstage: Host[Backstage]) -> None:
        self._stage, self._portal, self.backstage = stage, portal, backstage
        held = [hold_for_approval(portal.as_agent(), uuid.uuid4().hex) for _ in range(_PENDING)]
        self._browser = Rest(portal.port, {"Cookie": backstage.call(Backstage.sign_in)})
        self.paths = {
            page: backstage.call(Backstage.path, name, *([held[0].run] if name == "admin:run" else []))
            for page, name in _PAGES.items()
        }
        portal.await_sealing()
        link = backstage.call(Backstage.path, "admin:decision", "TOKEN").partition("TOKEN")[0]
        for page, path in self.paths.items():  # which warms them up too
            require(link in self._browser.send("GET", path).decode(), f"{page} does not show a request to decide.")

    def time(self, page: str) -> Sample:
        sizes, meter = self._stage.sizes, Meter(self._stage.around(self._portal))
        seconds: list[float] = []
        while len(seconds) < sizes.timings and sum(seconds) < sizes.window_seconds / 4:
            started = time.perf_counter()
            self._browser.send("GET", self.paths[page])
            seconds.append(time.perf_counter() - started)
        return Sample.of(seconds, meter.per(len(seconds)))


def measure(stage: Stage) -> Iterator[Finding]:
    few, many = stage.sizes.runs
    large = stage.large_portal
    with stage.serving("small", runs=few) as small:
        visits = {SMALL: _Visit(stage, *small), LARGE: _Visit(stage, *large)}
        for page in _PAGES:
            times: dict[str, list[Sample]] = {SMALL: [], LARGE: []}
            for size in in_turns([SMALL, LARGE], stage.sizes.repetitions):
                times[size].append(visits[size].time(page))
            queries = {
                size: [Sample(visit.backstage.call(Backstage.count_queries, visit.paths[page]))]
                for size, visit in visits.items()
            }
            title = f"{page} at {few:,} runs and at {many:,}"
            yield Finding(f"{title}, ms", times, Target(LARGE, (SMALL,), "at most", 2))
            yield Finding(f"{title}, queries", queries, Target(LARGE, (SMALL,), "at most", 1))
