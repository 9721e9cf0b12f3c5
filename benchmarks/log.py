"""What the log costs as it grows: `python -m benchmarks.log [ENTRIES[=HOME] ...]`.

Each size gets a new home, unless it names one that `benchmarks.history` has filled. Each command runs in a process of
its own, whose start-up is part of its figures.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

SIZES = (100_000, 1_000_000)
SEALINGS = 30


def measure(label: str, *arguments: str, env: dict[str, str], output: Path) -> None:
    started = time.monotonic()
    with output.open("wb") as file:
        child = subprocess.Popen([sys.executable, "-m", *arguments], env=env, stdout=file)
        _, status, used = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"{label} failed.")
    wall, cpu = time.monotonic() - started, used.ru_utime + used.ru_stime
    print(f"  {label}: {cpu:.1f} s of CPU, {wall:.1f} s in all, {used.ru_maxrss / 1024:.0f} MB at most", flush=True)


def measure_all(entries: int, directory: Path, home: str) -> None:
    env = {name: value for name, value in os.environ.items() if not name.startswith("AGENTPAUSE_")}
    env |= {"AGENTPAUSE_HOME": home or str(directory / "home"), "DJANGO_SETTINGS_MODULE": "agentpause.settings"}
    export, key, said = directory / "export.jsonl", directory / "key", directory / "said"
    print(f"{entries:,} entries", flush=True)
    measure("load", "benchmarks.history", str(entries), env=env, output=said)
    measure("key, for the cost of starting", "agentpause", "audit", "key", env=env, output=key)
    subprocess.run([sys.executable, "-m", "benchmarks.log", "--seal"], env=env, check=True)
    measure("export", "agentpause", "audit", "export", env=env, output=export)
    print(f"  the export has {export.stat().st_size / 2**20:.0f} MB", flush=True)
    measure("verify the export", "agentpause", "audit", "verify", str(export), "--key", str(key), env=env, output=said)
    pack, since = directory / "pack.zip", datetime.now(UTC) - timedelta(days=30)
    measure("pack the last 30 days", "agentpause", "audit", "pack", "-", "--from", str(since), env=env, output=pack)
    print(f"  the pack has {pack.stat().st_size / 2**20:.0f} MB", flush=True)
    measure("verify the pack", "agentpause", "audit", "verify", str(pack), "--key", str(key), env=env, output=said)
    measure("verify the database", "agentpause", "audit", "verify", env=env, output=said)


def seal_one_more() -> None:
    import django

    django.setup()
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    from approvals.access import Caller
    from approvals.commands import evidence
    from audit import sealing

    seconds, counts = [], []
    for _ in range(SEALINGS):
        evidence.note_report(Caller.person("auditor"), {})
        with CaptureQueriesContext(connection) as queries:
            started = time.process_time()
            sealing.seal()
            seconds.append(time.process_time() - started)
        counts.append(len(queries))
    print(f"  seal one more: median {statistics.median(seconds) * 1000:.1f} ms of CPU, at most {max(counts)} queries")


def main() -> None:
    if sys.argv[1:] == ["--seal"]:
        seal_one_more()
        return
    for entries, _, home in (str(size).partition("=") for size in sys.argv[1:] or SIZES):
        with tempfile.TemporaryDirectory() as directory:
            measure_all(int(entries), Path(directory), home)


if __name__ == "__main__":
    main()
