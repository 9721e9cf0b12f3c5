"""CPU time by process. Unlike the time on the clock, it means much the same on a busy machine."""

from contextlib import suppress
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Processes:
    client: int | None = None
    web: int | None = None  # the worker's processes are all below it, and so are any other web processes
    postgresql: int | None = None

    def seconds(self) -> dict[str, float]:
        used = {name: _own(psutil.Process(pid)) for name, pid in vars(self).items() if pid}
        if self.web:
            others = sum(_own(one) for one in psutil.Process(self.web).children() if "--socket" in one.cmdline())
            used["web"], used["worker"] = used["web"] + others, _below(self.web) - others
        if self.postgresql:
            used["postgresql"] += _below(self.postgresql)
        return used


class Meter:
    def __init__(self, processes: Processes) -> None:
        self._processes = processes
        self._before = processes.seconds()

    def per(self, operations: int) -> dict[str, float]:
        """Milliseconds for each, since the meter was made."""
        now = self._processes.seconds()
        return {name: 1000 * (now[name] - before) / operations for name, before in self._before.items()}


def _own(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.user + times.system


def _ended(process: psutil.Process) -> float:
    times = process.cpu_times()
    return times.children_user + times.children_system


def _below(pid: int) -> float:
    top = psutil.Process(pid)
    total = _ended(top)
    for process in top.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += _own(process) + _ended(process)
    return total
