"""Whether the portal only observes this agent. That is remembered on disk, for a process that starts in an outage."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

HURRIED_SECONDS = 2
IS_HURRIED = ContextVar("agentpause_hurried", default=False)


class Mode:
    def __init__(self, url: str, token: str) -> None:
        self.is_observed: bool | None = None  # as the portal last told this process
        self._was_stopped = False
        home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")  # noqa: PTH111 (which never raises)
        self._file = Path(home, "agentpause", f"observed-{hashlib.sha256(f'{url} {token}'.encode()).hexdigest()[:16]}")

    @property
    def was_observed(self) -> bool:
        """For a process that has not been told."""
        return not self._was_stopped and (
            os.environ.get("AGENTPAUSE_OBSERVED") == "1" or os.access(self._file, os.F_OK)
        )

    def doubt(self) -> None:
        """An outage must not let through what a pause has been stopping."""
        self.hear(False)
        self.is_observed, self._was_stopped = None, True

    def hear(self, is_observed: bool) -> None:
        if is_observed is not self.is_observed:
            self.is_observed = is_observed
            with suppress(OSError):
                if is_observed:
                    self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                    self._file.touch()
                else:
                    self._file.unlink()


@contextmanager
def hurried(is_hurried: bool = True) -> Iterator[None]:
    """Requests inside are sent once, and wait only briefly."""
    token = IS_HURRIED.set(is_hurried)
    try:
        yield
    finally:
        IS_HURRIED.reset(token)
