"""Plants faults in copies of the portal, one at a time, and exits 1 if a short trial or a test misses any."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.faults.checks import CHECKS
from tests.faults.guards import GUARDS
from tests.faults.patches import PATCHES
from tests.support.portal import ROOT

_COPIED = ("agentpause", "approvals", "audit", "client", "docs", "examples", "templates", "tests")
_EFFECTS = 450  # each scene twice


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults.mutants", description=__doc__)
    parser.add_argument("words", nargs="*", help="only the faults whose names hold one of these")
    parser.add_argument("--guards", action="store_true", help="only those that a test file must catch")
    parser.add_argument("--seed", default="1", help="(%(default)s)")
    parser.add_argument("--database", choices=["postgresql", "sqlite"], default="postgresql", help="(%(default)s)")
    options = parser.parse_args()
    every = GUARDS if options.guards else [*PATCHES, *GUARDS]
    chosen = [patch for patch in every if not options.words or any(word in patch.name for word in options.words)]
    if not chosen:
        parser.error("No fault has such a name. They are in tests/faults/patches.py and guards.py.")
    sizes = {"tests.faults": ["--database", options.database, "--effects", str(_EFFECTS), "--faults", "0"]}
    sizes["tests.faults.gateways"] = ["--database", options.database, "--effects", "200", "--faults", "0"]
    commands = {
        patch.trial: [patch.trial, "--seed", options.seed, *sizes.get(patch.trial, ())]
        if patch.caught_by
        else ["pytest", "-qx", "-rf", patch.trial]
        for patch in chosen
    }
    started = time.monotonic()

    for command in commands.values():
        if (clean := trial_of(None, command)).returncode:
            sys.exit(f"{clean.stdout}The trial fails with nothing planted, so it would prove nothing.")
    print("passed    with nothing planted", flush=True)
    survivors = 0
    for patch in chosen:
        # Only the check that is meant for it counts: a patch that merely crashes the portal proves nothing.
        [title] = [f"{title}: " for title, check in CHECKS.items() if check is patch.caught_by] or ["FAILED "]
        output = trial_of(patch, commands[patch.trial]).stdout
        found = next((line.removeprefix(title) for line in output.splitlines() if line.startswith(title)), None)
        print(f"caught    {patch.name}: {found:.80}" if found else f"{output}SURVIVED  {patch.name}", flush=True)
        survivors += not found
    print(f"{len(chosen) - survivors} of {len(chosen)} caught, in {time.monotonic() - started:.0f} s.")
    return int(survivors > 0)


def trial_of(patch, arguments):
    with tempfile.TemporaryDirectory(prefix="agentpause-mutant-") as directory:
        copy = Path(directory)
        for name in _COPIED:
            shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("node_modules"))
        shutil.copy(ROOT / "pyproject.toml", copy)
        if patch:
            (copy / patch.file).write_text(patch.applied())
        logs = [] if arguments[0] == "pytest" else ["--logs", str(copy / "logs")]
        command = [sys.executable, "-m", *arguments, *logs]
        env = {**os.environ, "PYTHONPATH": str(copy / "client")}
        return subprocess.run(command, cwd=copy, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


if __name__ == "__main__":
    sys.exit(main())
