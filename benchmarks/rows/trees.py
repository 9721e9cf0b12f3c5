"""Pausing a tree of running runs, in which each has up to ten children."""

import time
from collections.abc import Iterator

from benchmarks.cpu import Meter
from benchmarks.findings import LARGE, SMALL, Finding, Sample, Target, in_turns, require
from benchmarks.portal import Portal
from benchmarks.stage import Stage
from tests.support.portal import eventually

_CHILDREN = 10
_TARGET = Target(LARGE, (SMALL,), "at most", 12)
# So that it is the runs' answers that stop them, however slow the machine.
_PAUSE = {"reason": "Checking the payments", "grace_seconds": 600}


def measure(stage: Stage) -> Iterator[Finding]:
    portal, (small, large) = stage.portal, stage.sizes.trees
    trees = {SMALL: _grow(portal, small), LARGE: _grow(portal, large)}
    asking = Finding(f"Pausing a tree of {small:,} runs and of {large:,}, ms", {SMALL: [], LARGE: []}, _TARGET)
    stopping = Finding("Then every run in it acknowledging, one by one, ms", {SMALL: [], LARGE: []}, _TARGET)
    _pause(stage, trees[SMALL])  # to warm up
    for size in in_turns([SMALL, LARGE], stage.sizes.repetitions):
        for finding, sample in zip((asking, stopping), _pause(stage, trees[size]), strict=True):
            finding.series[size].append(sample)
    for tree in trees.values():
        portal.as_owner().post(f"/runs/{tree[0]}/abort", reason="Measured")
    portal.await_sealing()
    yield from (asking, stopping)


def _grow(portal: Portal, size: int) -> list[str]:
    agent = portal.as_agent()
    tree: list[str] = []
    for number in range(size):
        parent = tree[(number - 1) // _CHILDREN] if tree else None
        tree.append(agent.post("/runs", key=f"tree-{size}-{number}", intent="Research", parent=parent)["id"])
    return tree


def _pause(stage: Stage, tree: list[str]) -> tuple[Sample, Sample]:
    portal, root = stage.portal, f"/runs/{tree[0]}"
    agent, owner = portal.as_agent(), portal.as_owner()
    portal.await_sealing()
    _require_all(portal, tree, "running")
    owner.get(root)  # to connect

    meter, started = Meter(stage.around(portal)), time.perf_counter()
    owner.post(f"{root}/pause", **_PAUSE)
    asking = Sample(1000 * (time.perf_counter() - started), meter.per(1))
    _require_all(portal, tree, "pausing")
    portal.await_sealing()

    meter, started = Meter(stage.around(portal)), time.perf_counter()
    for run_id in tree:
        agent.post(f"/runs/{run_id}/heartbeat")
    stopping = Sample(1000 * (time.perf_counter() - started), meter.per(1))
    _require_all(portal, tree, "paused")

    owner.post(f"{root}/resume", reason="They are in order", seq=owner.get(root)["seq"])
    return asking, stopping


def _require_all(portal: Portal, tree: list[str], status: str) -> None:
    eventually(lambda: not portal.database.value("SELECT count(*) FROM approvals_sweep"), 300)
    found = portal.database.value(
        f"SELECT count(*) FROM approvals_run WHERE root_id = '{tree[0]}' AND status = '{status}'"
    )
    require(found == len(tree), f"Of a tree of {len(tree)} runs, {found} are {status}.")
