"""Turning the first SIGTERM or SIGINT into a request to drain, for every worker in the process."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_stops: list[threading.Event] = []
_replaced: dict[signal.Signals, Any] = {}


@contextmanager
def set_on_signal(stop: threading.Event) -> Iterator[None]:
    """For the main thread only."""
    _stops.append(stop)
    if not _replaced:
        _replaced.update({number: signal.signal(number, _drain) for number in (signal.SIGTERM, signal.SIGINT)})
    try:
        yield
    finally:
        _stops.remove(stop)
        if not _stops:
            _restore()


def _drain(*_: Any) -> None:
    for stop in _stops:
        stop.set()
    _restore()  # so that a second signal does what it would have done


def _restore() -> None:
    while _replaced:
        signal.signal(*_replaced.popitem())
