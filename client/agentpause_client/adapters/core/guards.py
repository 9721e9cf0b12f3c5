"""Fitting an adapter to its framework: saying what to install, and closing the ways round the adapter."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around an adapter's imports of its framework."""
    try:
        yield
    except ImportError as missing:
        message = f"{missing}. This adapter needs the client's extra: pip install 'agentpause-client[{extra}]'"
        raise ImportError(message, name=missing.name) from missing


def guard(owner: type, name: str) -> Callable[[Callable[..., Any]], None]:
    """Decorates `around(method, self, ...)`, which from now on is called in place of the class's method."""

    def install(around: Callable[..., Any]) -> None:
        method = getattr(owner, name)

        @functools.wraps(method)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            return around(method, *args, **kwargs)

        setattr(owner, name, guarded)

    return install
