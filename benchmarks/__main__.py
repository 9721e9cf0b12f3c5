"""`make bench`: the portal beside DBOS and LangGraph, and beside itself as it grows. See docs/benchmarks.md."""

import argparse
import json
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from benchmarks import machine, report
from benchmarks.findings import Finding, Invalid
from benchmarks.rows import latency, throughput
from benchmarks.sizes import QUICK, Sizes
from benchmarks.stage import DATABASES, SYSTEMS, Stage, progress, staged

_OTHER_ROWS = {"latency": latency.measure}
ROWS = (*throughput.ROWS, *_OTHER_ROWS)


def measure(stage: Stage, rows: Sequence[str]) -> Iterator[Finding]:
    yield from throughput.measure(stage, rows)
    for name, row in _OTHER_ROWS.items():
        if name in rows:
            started = time.monotonic()
            yield from row(stage)
            progress(f"  {name} took {time.monotonic() - started:.0f} s")


def main() -> None:
    options = _parser().parse_args()
    given = {"repetitions": options.repetitions, "window_seconds": options.seconds}
    sizes = replace(QUICK if options.quick else Sizes(), **{name: value for name, value in given.items() if value})
    systems = [system for system in SYSTEMS if system.lower() in options.systems]
    about = machine.describe()
    about["Figures"] = f"the median (least to most) of {sizes.repetitions}, with windows of {sizes.window_seconds:g} s"
    about["Conditions"] = "the peers run in-process, and agentpause crosses HTTP, with its rate limit off"
    findings: dict[str, list[Finding]] = {}
    started = time.monotonic()
    try:
        for database in (database for database in DATABASES if database.lower() in options.databases):
            progress(database)
            with staged(database, systems, sizes) as stage:
                for finding in measure(stage, options.rows):
                    findings.setdefault(database, []).append(finding)
    except Invalid as problem:
        sys.exit(f"The benchmark stopped. {problem}")
    finally:  # what was measured before a failure is still worth having
        about["Time taken"] = f"{(time.monotonic() - started) / 60:.1f} minutes"
        print(report.markdown(about, findings))
        if options.json:
            raw = {name: [asdict(each) | {"met": each.met} for each in found] for name, found in findings.items()}
            with options.json:
                json.dump({"about": about, "sizes": asdict(sizes), "findings": raw}, options.json, indent=1)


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
    main()
