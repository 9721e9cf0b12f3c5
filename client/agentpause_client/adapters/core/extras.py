"""Saying what to install when a framework is missing."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around an adapter's imports of its framework."""
    try:
        yield
    except ImportError as missing:
        message = f"{missing}. This adapter needs the client's extra: pip install 'agentpause-client[{extra}]'"
        raise ImportError(message, name=missing.name) from missing
