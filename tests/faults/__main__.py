"""Agents and people work while the portal is broken around them. Exits 1 if a guarantee did not hold."""

import argparse
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

from tests.faults import checks
from tests.faults.trial import trial
from tests.support.postgresql import find_programs

_MOST_SHOWN = 10
_WORTH_COUNTING = ("run.opened", "run.lost", "lease.lapsed", "step.deduplicated", "sleep.started", "child.opened")


def prepare(parser, effects, faults):
    """The options of a trial, and PostgreSQL's programs if it needs them. From now on a signal unwinds."""
    parser.add_argument("--seed", type=int, default=1, help="chooses the work, decisions and faults (%(default)s)")
    parser.add_argument("--effects", type=count, default=effects, help="at least this many (%(default)s)")
    parser.add_argument("--faults", type=count, default=faults, help="exactly this many (%(default)s)")
    parser.add_argument("--database", choices=["postgresql", "sqlite"], default="postgresql", help="(%(default)s)")
    parser.add_argument("--logs", type=Path, help="a new folder to keep the logs in, pass or fail")
    options = parser.parse_args()
    programs = find_programs() if options.database == "postgresql" else None
    if options.database == "postgresql" and not programs:
        parser.error("PostgreSQL's server (initdb) is not installed. Install it, or pass --database sqlite.")
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, leave)
    return options, programs


def main():
    options, programs = prepare(argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__), 500, 20)
    if options.logs:
        options.logs.mkdir(parents=True)
    directory, started = options.logs or Path(tempfile.mkdtemp(prefix="agentpause-faults-")), time.monotonic()
    say = partial(print, flush=True)
    say(f"Seed {options.seed}, on {options.database}. The logs are in {directory}")
    sizes = {"seed": options.seed, "effects": options.effects, "faults": options.faults}
    with trial(directory, **sizes, postgresql_programs=programs, say=say) as evidence:
        found = checks.violations(evidence)
    report(evidence, found)
    failed = any(found.values())
    say(f"\n{'FAILED' if failed else 'OK'}, after {time.monotonic() - started:.0f} s.")
    if not (failed or options.logs):
        shutil.rmtree(directory)
    return int(failed)


def count(text):
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("it must be a whole number, 0 or more")
    return int(text)


def leave(number, frame):
    """Unwinds, so that every process is stopped. A second signal must not cut that short."""
    signal.signal(number, signal.SIG_IGN)
    sys.exit(128 + number)


def report(evidence, found):
    types = Counter(kind for stream in evidence.streams.values() for kind, _ in stream)
    table("Effects", Counter(call.tool for call in evidence.calls if call.had_effect))
    table("Calls, by client", Counter(call.client for call in evidence.calls))
    table("Faults", evidence.faults)
    table("Acts of people", evidence.notes.counts)
    seen = {
        **{f"{kind} entries": types[kind] for kind in _WORTH_COUNTING},
        "calls that an idempotency key absorbed": sum(not call.had_effect for call in evidence.calls),
        "acknowledged writes": len(evidence.acknowledgements),
        "checkpoints kept": evidence.checkpoints.read_text().count("\n— "),
        "runs unfinished": len(evidence.unfinished),
    }
    table("Along the way", seen, total=False)
    table("Violations", {name: len(violations) for name, violations in found.items()})
    for name, violations in found.items():
        for violation in violations[:_MOST_SHOWN]:
            print(f"{name}: {violation}")


def table(title, counts, total=True):
    print(f"\n{title}: {sum(counts.values())}" if total else f"\n{title}")
    for name in sorted(counts):
        print(f"{counts[name]:>8}  {name}")


if __name__ == "__main__":
    sys.exit(main())
