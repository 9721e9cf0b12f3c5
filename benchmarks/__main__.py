"""`make bench`: the portal beside DBOS and LangGraph, and as it grows. See docs/reference/benchmarks.md."""

import argparse
import json
import signal
import sys
import time
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from benchmarks import machine, report
from benchmarks.findings import Finding
from benchmarks.rows import gateway, latency, long_runs, pages, shell, stored, throughput, trees, waiters
from benchmarks.sizes import QUICK, Sizes
from benchmarks.stage import DATABASES, OURS, SYSTEMS, Stage, progress, staged

_OURS_ALONE = {
    "processes": throughput.measure_processes,
    "shell": shell.measure,
    "trees": trees.measure,
    "waiters": waiters.measure,
    "stored": stored.measure,
    "pages": pages.measure,
    "gateway": gateway.measure,
}
ROWS = (*throughput.ROWS, "latency", *long_runs.ROWS, *_OURS_ALONE)


def measures(stage: Stage, rows: Sequence[str]) -> Iterator[tuple[str, Iterator[Finding]]]:
    """Rows that share their work are measured together. Nothing runs until its findings are asked for."""
    if chosen := [row for row in throughput.ROWS if row in rows]:
        yield ", ".join(chosen), throughput.measure(stage, chosen)
    if "latency" in rows:
        yield "latency", latency.measure(stage)
    if chosen := [row for row in long_runs.ROWS if row in rows]:
        yield ", ".join(chosen), long_runs.measure(stage, chosen)
    if OURS in stage.systems:
        yield from ((row, measure(stage)) for row, measure in _OURS_ALONE.items() if row in rows)


def main() -> int:
    options = _parser().parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    given = {"repetitions": options.repetitions, "window_seconds": options.seconds}
    sizes = replace(QUICK if options.quick else Sizes(), **{name: value for name, value in given.items() if value})
    systems = [system for system in SYSTEMS if system.lower() in options.systems]
    about = machine.describe()
    about["Figures"] = f"the median (least to most) of {sizes.repetitions}, with windows of {sizes.window_seconds:g} s"
    about["Conditions"] = "the peers run in-process, and agentpause crosses HTTP, with its rate limit off"
    findings: dict[str, list[Finding]] = {name: [] for name in DATABASES if name.lower() in options.databases}
    started, status = time.monotonic(), 0
    try:
        for database, found in findings.items():
            with staged(database, systems, sizes) as stage:
                for rows, measure in measures(stage, options.rows):
                    progress(f"At {time.monotonic() - started:.0f} s, on {database}: {rows}")
                    try:
                        found += measure
                    except Exception as error:  # the other rows are still worth having
                        traceback.print_exc()
                        about[f"**Failed** on {database} ({rows})"], status = repr(error), 1
    finally:
        about["Time taken"] = f"{(time.monotonic() - started) / 60:.1f} minutes"
        print(report.markdown(about, findings))
        if options.json:
            raw = {name: [asdict(each) | {"met": each.met} for each in found] for name, found in findings.items()}
            with options.json:
                json.dump({"about": about, "sizes": asdict(sizes), "findings": raw}, options.json, indent=1)
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    for flag, names in (("--rows", ROWS), ("--databases", DATABASES), ("--systems", SYSTEMS)):
        choices = [name.lower() for name in names]
        among = f"any of {', '.join(choices)} (all)"
        parser.add_argument(
            flag, nargs="+", type=str.lower, choices=choices, default=choices, metavar="NAME", help=among
        )
    parser.add_argument("--repetitions", type=positive, metavar="N", help=f"of each measure ({Sizes.repetitions})")
    parser.add_argument("--seconds", type=positive, metavar="N", help=f"in a window ({Sizes.window_seconds})")
    parser.add_argument("--quick", action="store_true", help="small sizes, once: to try a change, not to publish")
    parser.add_argument("--json", type=argparse.FileType("w"), metavar="FILE", help="keep every sample there")
    return parser


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number


if __name__ == "__main__":
    sys.exit(main())
