"""Running the portal: uvicorn in this process or in several, and the django-q2 cluster beside it."""

import asyncio
import gc
import logging
import os
import resource
import socket
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import uvicorn
from django.conf import settings
from django.core.management import CommandError
from django.db import connections
from prometheus_client.multiprocess import mark_process_dead
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from agentpause import probes
from agentpause.processes import stop_signal, supervised
from approvals.live.hub import hub
from approvals.shares import READING_SECONDS

logger = logging.getLogger(__name__)
_MOST_FILES = 65_536
_FINISHING_SECONDS = 15
# At Python's 700, a page of steps or a crowd of waiters is looked over again and again.
_OBJECTS_PER_COLLECTION = 20_000


class WebSocket(WebSocketsSansIOProtocol):
    async def send(self, message: Any) -> None:
        """Returns once the message is on its way, so that none lies in memory for a reader that has stopped."""
        await super().send(message)
        try:
            async with asyncio.timeout(READING_SECONDS):
                await self.writable.wait()
        except TimeoutError:
            self.transport.abort()

    def shutdown(self) -> None:
        # uvicorn raises for a socket that its browser has just closed, and then stops without letting requests finish.
        if not self.transport.is_closing():
            super().shutdown()


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, on_ready: Callable[[], None], stopping: threading.Event) -> None:
        super().__init__(config)
        self._on_ready, self._stopping = on_ready, stopping

    async def on_tick(self, counter: int) -> bool:
        return await super().on_tick(counter) or self._stopping.is_set()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        gc.freeze()  # what start-up made lasts, and need not be looked at in every collection
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        self._on_ready()
        logger.info("Ready")

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        logger.info("Stopping")
        probes.stopping.set()
        await asyncio.sleep(settings.AGENTPAUSE_DRAIN_SECONDS)  # for a load balancer to see that, and send no more
        hub.close()  # or each open long-poll would hold up the exit
        await super().shutdown(sockets)


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """The listening socket, and the portal's address on it."""
    is_ipv6 = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen on {host}:{port}: {error}. Choose another --port or --host.") from None
    if hasattr(socket, "TCP_USER_TIMEOUT"):  # or a reader that has stopped would keep its connection and its buffers
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 2 * READING_SECONDS * 1000)
    name = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if is_ipv6 else host
    settings.ALLOWED_HOSTS.append(name)
    return listener, f"http://{name}:{listener.getsockname()[1]}"


def serve(
    listener: socket.socket, url: str, on_ready: Callable[[], None], *, with_worker: bool = True, processes: int = 1
) -> None:
    """Returns after SIGINT or SIGTERM, once everything has stopped."""
    stopping = stop_signal()
    with ExitStack() as stack:
        if with_worker:
            links_lead_to = {"AGENTPAUSE_PUBLIC_URL": settings.AGENTPAUSE_PUBLIC_URL or url}
            stack.enter_context(supervised("agentpause", "worker", "--supervised", env=links_lead_to))
        if settings.AGENTPAUSE_SLACK_BOT_TOKEN:
            from approvals.slack.listener import listening  # the SDK is an extra

            stack.enter_context(listening(url))
        if processes == 1:
            _run_web(listener, on_ready, stopping)
        else:
            _supervise_web(listener, on_ready, stopping, processes)


def serve_for_parent(descriptor: int) -> None:
    """One of several web processes, on the socket that they share. It stops when its standard input closes."""
    stopping = stop_signal()

    def follow_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        stopping.set()

    threading.Thread(target=follow_parent, name="following serve", daemon=True).start()
    _run_web(socket.socket(fileno=descriptor), lambda: None, stopping)


def _supervise_web(
    listener: socket.socket, on_ready: Callable[[], None], stopping: threading.Event, count: int
) -> None:
    connections.close_all()
    with (
        tempfile.TemporaryDirectory(prefix="agentpause-metrics-") as metrics,
        supervised(
            *("agentpause", "serve", "--socket", str(listener.fileno())),
            env={"PROMETHEUS_MULTIPROC_DIR": metrics, "AGENTPAUSE_ALLOWED_HOSTS": ",".join(settings.ALLOWED_HOSTS)},
            copies=count,
            pass_fds=[listener.fileno()],
            stop_seconds=settings.AGENTPAUSE_DRAIN_SECONDS + _FINISHING_SECONDS + 5,
            on_exit=partial(mark_process_dead, path=metrics),
        ),
        listener,  # closed first, or connections would queue at it while the others stop
    ):
        on_ready()  # a connection waits at the socket until the first of them has started
        stopping.wait()


def _run_web(listener: socket.socket, on_ready: Callable[[], None], stopping: threading.Event) -> None:
    _allow_many_waiters()
    config = uvicorn.Config(
        "agentpause.asgi:application",
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,  # agentpause.proxies decides whom to believe
        timeout_graceful_shutdown=_FINISHING_SECONDS,
        timeout_keep_alive=75,
        ws=WebSocket,
        ws_max_size=4096,  # the sockets only send
        ws_per_message_deflate=False,  # which keeps buffers for each socket, and works on the event loop
    )
    connections.close_all()  # this thread has no more use for its own
    # uvicorn raises a signal again when it has stopped. The handlers of `stopping` keep that from skipping clean-up.
    _Server(config, on_ready, stopping).run([listener])


def _allow_many_waiters() -> None:
    """Each holds a socket, and the usual soft limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _MOST_FILES)), hard))
