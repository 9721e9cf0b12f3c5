"""Running the portal: uvicorn in this process, and the django-q2 cluster beside it."""

import asyncio
import gc
import logging
import resource
import signal
import socket
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import uvicorn
from django.conf import settings
from django.core.management import CommandError
from django.db import connections
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from agentpause import probes
from agentpause.processes import supervised
from approvals.live.hub import hub
from approvals.shares import READING_SECONDS

logger = logging.getLogger(__name__)
_MOST_FILES = 65_536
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
    def __init__(self, config: uvicorn.Config, on_ready: Callable[[], None]) -> None:
        super().__init__(config)
        self._on_ready = on_ready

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


def serve(listener: socket.socket, url: str, on_ready: Callable[[], None], *, with_worker: bool = True) -> None:
    """Returns after SIGINT or SIGTERM, once everything has stopped."""
    _allow_many_waiters()
    config = uvicorn.Config(
        "agentpause.asgi:application",
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,  # agentpause.proxies decides whom to believe
        timeout_graceful_shutdown=15,
        timeout_keep_alive=75,
        ws=WebSocket,
        ws_max_size=4096,  # the sockets only send
        ws_per_message_deflate=False,  # which keeps buffers for each socket, and works on the event loop
    )
    server = _Server(config, on_ready)
    # uvicorn raises the signal again when it has stopped, which would skip the clean-up around it.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: setattr(server, "should_exit", True))
    with ExitStack() as stack:
        if with_worker:
            links_lead_to = {"AGENTPAUSE_PUBLIC_URL": settings.AGENTPAUSE_PUBLIC_URL or url}
            stack.enter_context(supervised("agentpause", "worker", "--supervised", env=links_lead_to))
        if settings.AGENTPAUSE_SLACK_BOT_TOKEN:
            from approvals.slack.listener import listening  # the SDK is an extra

            stack.enter_context(listening(url))
        connections.close_all()  # this thread has no more use for its own
        server.run([listener])


def _allow_many_waiters() -> None:
    """Each holds a socket, and the usual soft limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _MOST_FILES)), hard))
