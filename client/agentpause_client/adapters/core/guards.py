"""For the places where a framework would go round an adapter, and offers no hook."""

import functools
from collections.abc import Callable
from typing import Any


def guard(owner: type, name: str) -> Callable[[Callable[..., Any]], None]:
    """Decorates `around(method, self, ...)`, which from now on is called in place of the class's method."""

    def install(around: Callable[..., Any]) -> None:
        method = getattr(owner, name)

        @functools.wraps(method)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            return around(method, *args, **kwargs)

        setattr(owner, name, guarded)

    return install
