"""What the figures were taken on."""

import os
import platform
import sqlite3
import statistics
import subprocess
import tempfile
import time
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import psutil

from tests.support.postgresql import find_programs

_PACKAGES = ("agentpause-server", "dbos", "langgraph", "langgraph-checkpoint-sqlite", "langgraph-checkpoint-postgres")
_SYNCS = 200


def describe() -> dict[str, str]:
    memory = psutil.virtual_memory().total / 2**30
    return {
        "Hardware": f"{os.cpu_count()} cores of {_processor()}, {memory:.0f} GB",
        "System": f"{platform.system()} {platform.release()}, with a load of {os.getloadavg()[0]:.1f} at the start",
        "Writing 4 KB and fsync": f"{_fsync_milliseconds():.2f} ms, the median of {_SYNCS}",
        "Versions": ", ".join(_versions()),
    }


def _processor() -> str:
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        return next(line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return platform.machine()


def _fsync_milliseconds() -> float:
    """Where the databases are."""
    seconds = []
    with tempfile.TemporaryFile(buffering=0) as file:
        for _ in range(_SYNCS):
            started = time.perf_counter()
            file.write(bytes(4096))
            os.fsync(file.fileno())
            seconds.append(time.perf_counter() - started)
    return 1000 * statistics.median(seconds)


def _versions() -> list[str]:
    found = [f"Python {platform.python_version()}", f"SQLite {sqlite3.sqlite_version}"]
    if programs := find_programs():
        found.append(f"PostgreSQL {subprocess.check_output([programs / 'postgres', '-V'], text=True).split()[2]}")
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            found.append(f"{package} {version(package)}")
    return found
