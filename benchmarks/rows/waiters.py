"""What waiting agents cost one web process, and what they cost everyone else."""

import resource
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from urllib.parse import urlsplit

import psutil

from benchmarks.crowd import Crowd
from benchmarks.findings import Finding, Sample, Target, require
from benchmarks.hosts import Host
from benchmarks.portal import Portal, approve, hold_for_approval
from benchmarks.rows.stored import time_a_run
from benchmarks.stage import Stage
from benchmarks.stopwatch import Stopwatch

WITHOUT, WITH = "Without waiters", "With them"
_MEMO, _MEMORY = "another agent's memo, ms", "the web process's memory, MB"
_THREADS, _CONNECTIONS = "its threads", "its connections to the database"
_FIXED = Target(WITH, (), "under", 100)  # far from one for each
_TARGETS = {
    _MEMO: Target(WITH, (WITHOUT,), "at most", 1.5),
    _MEMORY: Target(WITH, (), "under", 300),
    _THREADS: _FIXED,
    _CONNECTIONS: _FIXED,
}
_SPARE_FILES = 500
_WOKEN = 3
_PATIENCE_SECONDS = 180


def measure(stage: Stage) -> Iterator[Finding]:
    sizes = stage.sizes
    _allow_open_files(sizes.waiters + _SPARE_FILES)
    found = {
        name: Finding(f"{sizes.waiters:,} waiters: {name}", {WITHOUT: [], WITH: []}, t) for name, t in _TARGETS.items()
    }
    with stage.serving("waiters", processes=1) as (portal, _), stage.client(portal) as client:

        def observe(column: str) -> None:
            for _ in range(sizes.repetitions):
                watch = Stopwatch(stage.around(portal, client.pid), skip=1, seconds=sizes.window_seconds / 2)
                found[_MEMO].series[column].append(client.call(time_a_run, "memos", watch))
                if column == WITH or not found[_MEMORY].series[WITH]:  # memory is seldom given back
                    for name, value in _footprint(portal).items():
                        found[name].series[column].append(Sample(value))

        with ThreadPoolExecutor(sizes.few_agents) as threads:
            held = list(threads.map(partial(hold_for_approval, portal.as_agent()), map(str, range(sizes.waiters))))
        portal.await_sealing()
        observe(WITHOUT)
        seqs = {each.run: each.seq for each in held}
        with closing(Host(partial(Crowd, portal, seqs, sizes.poll_seconds))) as crowd:
            before = _await(crowd, lambda tally: tally["arrived"] == len(held) and tally["polls"] > 0)
            started = time.monotonic()
            observe(WITH)
            after = crowd.call(Crowd.tally)
            polls = (after["polls"] - before["polls"]) / (time.monotonic() - started)
            require(not after["woken"], "A waiter stopped waiting before anything was decided.")
            for each in held[-_WOKEN:]:
                approve(portal.as_owner(), each.approval)
            _await(crowd, lambda tally: tally["woken"] == len(held[-_WOKEN:]))
        for sample in found[_MEMO].series[WITH]:
            sample.notes["polls answered a second"] = polls
        _await_quiet(portal)
        observe(WITHOUT)  # on both sides, in case the machine drifts
    yield from found.values()


def _footprint(portal: Portal) -> dict[str, float]:
    web = psutil.Process(portal.pid)
    if portal.database.url:
        port = urlsplit(portal.database.url).port
        connections = sum(1 for each in web.net_connections("tcp") if each.raddr and each.raddr.port == port)
    else:
        connections = sum(file.path == str(portal.database.file.resolve()) for file in web.open_files())
    return {_MEMORY: web.memory_info().rss / 1e6, _THREADS: web.num_threads(), _CONNECTIONS: connections}


def _await(crowd: Host[Crowd], reached: Callable[[Counter[str]], bool]) -> Counter[str]:
    give_up_at = time.monotonic() + _PATIENCE_SECONDS
    while True:
        tally = crowd.call(Crowd.tally)
        require(not tally["failed"] and time.monotonic() < give_up_at, f"The portal lost waiters: {dict(tally)}.")
        if reached(tally):
            return tally
        time.sleep(0.1)


def _await_quiet(portal: Portal) -> None:
    """Until the web process has seen the crowd off."""
    web, give_up_at = psutil.Process(portal.pid), time.monotonic() + _PATIENCE_SECONDS
    while web.cpu_percent(0.5) > 10:
        require(time.monotonic() < give_up_at, "The web process stays busy after the waiters have left.")


def _allow_open_files(count: int) -> None:
    """The portal and the crowd inherit the limit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    require(hard == resource.RLIM_INFINITY or hard >= count, f"The waiters need `ulimit -Hn` to be {count} or more.")
    if soft != resource.RLIM_INFINITY and soft < count:
        resource.setrlimit(resource.RLIMIT_NOFILE, (count, hard))
