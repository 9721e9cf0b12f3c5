"""A line on a terminal that counts up. Anywhere else it prints nothing."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[str, int], None]
_EVERY_SECONDS = 0.2
_CLEAR = "\r\x1b[K"


def silent(what: str, count: int) -> None:
    pass


@contextmanager
def on_terminal(verb: str = "Checked") -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield silent
        return
    next_at = 0.0

    def show(what: str, count: int) -> None:
        nonlocal next_at
        if (now := time.monotonic()) >= next_at:
            next_at = now + _EVERY_SECONDS
            print(f"{_CLEAR}{verb} {count:,} {what}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        print(_CLEAR, end="", file=sys.stderr, flush=True)
