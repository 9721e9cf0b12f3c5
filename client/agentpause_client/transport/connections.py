"""The HTTP connection pools to one portal: one for threads, and one for each event loop."""

import asyncio
import os
import threading
from collections.abc import AsyncGenerator
from functools import lru_cache
from typing import Any

import httpx2

from agentpause_client.drivers import BLOCKING, Driver

NO_ANSWER = (OSError, httpx2.RequestError)
_KEEP_SECONDS = 4  # less than the portal keeps an idle connection
_HEADERS = {"Content-Type": "application/json", "Accept-Encoding": "gzip", "User-Agent": "agentpause-client"}
_parsed = lru_cache(maxsize=256)(httpx2.URL)


class Connections:
    def __init__(self, url: str, token: str, use_proxies: bool = True) -> None:
        self._base = f"{url}/api/v1"
        self._headers = httpx2.Headers({"Authorization": f"Bearer {token}", **_HEADERS})
        self._options: dict[str, Any] = {
            "trust_env": use_proxies,
            # Loading the trusted certificates takes tens of milliseconds, which would stall each new event loop.
            "verify": httpx2.create_ssl_context(),
            # Long-polls must never leave a report waiting for a connection.
            "limits": httpx2.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=_KEEP_SECONDS),
        }
        self._lock = threading.Lock()
        self._process = os.getpid()
        self._blocking: httpx2.Client | None = None
        self._by_loop: dict[asyncio.AbstractEventLoop, tuple[httpx2.AsyncClient, AsyncGenerator[None, None]]] = {}

    async def request(
        self, driver: Driver, method: str, target: str, content: bytes, timeout: float
    ) -> httpx2.Response:
        """Raises one of `NO_ANSWER` unless a whole answer came."""
        # A client's own `request` takes a third longer, to merge defaults and parse the URL again.
        limits = {"timeout": httpx2.Timeout(timeout).as_dict()}
        url = _parsed(self._base + target)
        request = httpx2.Request(method, url, headers=self._headers, content=content, extensions=limits)
        return self.blocking().send(request) if driver is BLOCKING else await (await self._on_this_loop()).send(request)

    def blocking(self) -> httpx2.Client:
        with self._lock:
            if self._process != os.getpid():  # after a fork, either process could read the other's answer
                self._process, self._blocking = os.getpid(), None
            self._blocking = self._blocking or httpx2.Client(**self._options)
            return self._blocking

    async def _on_this_loop(self) -> httpx2.AsyncClient:
        loop = asyncio.get_running_loop()
        if loop not in self._by_loop:
            client = httpx2.AsyncClient(**self._options)
            closer = self._close_with(loop, client)
            self._by_loop[loop] = client, closer
            await anext(closer)
        return self._by_loop[loop][0]

    def close(self) -> None:
        with self._lock:
            client, self._blocking = self._blocking, None
        if client:
            client.close()

    async def _close_with(
        self, loop: asyncio.AbstractEventLoop, client: httpx2.AsyncClient
    ) -> AsyncGenerator[None, None]:
        """Finalising its suspended generators is the only notice that a loop gives of shutting down."""
        try:
            yield
        finally:
            del self._by_loop[loop]
            await client.aclose()
