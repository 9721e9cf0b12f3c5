"""Becomes the replica that is written in TypeScript: `python -m tests.faults.typescript URL LEDGER_PORT`."""

import json
import os
import sys
from pathlib import Path

from tests.faults import work

_PROGRAM = Path(__file__).parents[2] / "client-js/build/faults.js"


def is_built():
    return _PROGRAM.exists()


if __name__ == "__main__":
    terms = {name: value for name, value in vars(work).items() if name.isupper()}
    os.execvp("node", ["node", _PROGRAM, *sys.argv[1:], json.dumps(terms)])
