"""Child processes that live exactly as long as this one."""

import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress

logger = logging.getLogger(__name__)

_RESTART_SECONDS = 2


@contextmanager
def supervised(
    module: str,
    *arguments: str,
    env: Mapping[str, str] | None = None,
    copies: int = 1,
    pass_fds: Collection[int] = (),
    stop_seconds: float = 10,
    on_exit: Callable[[int], object] = bool,
) -> Iterator[None]:
    """Keep `python -m module` running. `on_exit` is given the id of each process that has ended.

    The child must exit when its standard input closes, which also happens if this process is killed.
    It gets a process group of its own, so that Ctrl-C does not cut its work short.
    """
    stopping = threading.Event()

    def keep_running() -> None:
        while not stopping.is_set():
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", module, *arguments],
                stdin=subprocess.PIPE,
                env={**os.environ, **(env or {})},
                start_new_session=True,
                pass_fds=pass_fds,
            )
            logger.info("Started %s as process %d", " ".join([module, *arguments]), child.pid)
            while child.poll() is None and not stopping.wait(0.2):
                pass
            _stop(child, stop_seconds)
            on_exit(child.pid)
            if not stopping.is_set():
                logger.warning("%s exited, and will be started again", " ".join([module, *arguments]))
                stopping.wait(_RESTART_SECONDS)

    name = f"supervisor of {module}"
    supervisors = [threading.Thread(target=keep_running, name=name, daemon=True) for _ in range(copies)]
    for supervisor in supervisors:
        supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        for supervisor in supervisors:
            supervisor.join()


def stop_signal() -> threading.Event:
    """Set by SIGINT or SIGTERM, from now on."""
    stopping = threading.Event()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: stopping.set())
    return stopping


def _stop(child: "subprocess.Popen[bytes]", seconds: float) -> None:
    if child.stdin:
        child.stdin.close()
    with suppress(subprocess.TimeoutExpired):
        child.wait(seconds)
    # Whatever it forked and left behind goes with it.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()
