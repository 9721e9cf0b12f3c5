"""Blocking requests through the standard library, which costs a third of httpx. Proxies are left to httpx."""

import http.client
import select
import socket
import ssl
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode
from urllib.request import getproxies, proxy_bypass

import httpx2

KEEP_SECONDS = 4
_MOST_KEPT = 100


def is_possible(url: httpx2.URL, use_proxies: bool) -> bool:
    proxied = use_proxies and {url.scheme, "all"} & getproxies().keys() and not proxy_bypass(url.host)
    return url.scheme in ("http", "https") and not url.userinfo and not proxied and hasattr(select, "poll")


class StdlibClient:
    """The part of `httpx2.Client` that the driver uses."""

    def __init__(self, url: httpx2.URL, headers: Mapping[str, str], tls: ssl.SSLContext) -> None:
        self._address = url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)
        self._prefix = url.raw_path.decode()
        self._headers = headers
        self._tls = tls if url.scheme == "https" else None
        self._idle: deque[tuple[http.client.HTTPConnection, float]] = deque()
        self._closed = False

    def request(
        self, method: str, path: str, *, timeout: float, content: bytes | None = None, params: Any = None
    ) -> httpx2.Response:
        connection = self._kept() or self._new()
        try:
            connection.timeout = timeout
            if connection.sock is None:
                connection.connect()
            connection.sock.settimeout(timeout)
            target = self._prefix + path + (f"?{urlencode(params)}" if params else "")
            # A refusal may come before the whole body has gone, and is then still there to read.
            with suppress(ConnectionError):
                connection.request(method, target, content, self._headers)
            answer = connection.getresponse()
            body = answer.read()
        except BaseException as error:
            connection.close()
            if isinstance(error, OSError | http.client.HTTPException):
                raise httpx2.TransportError(repr(error)) from error
            raise
        if connection.sock is None or self._closed or len(self._idle) >= _MOST_KEPT:
            connection.close()
        else:
            self._idle.append((connection, time.monotonic() + KEEP_SECONDS))
        wait = answer.getheader("Retry-After")
        return httpx2.Response(answer.status, headers={"Retry-After": wait} if wait else None, content=body)

    def close(self) -> None:
        self._closed = True
        while connection := self._kept():
            connection.close()

    def _kept(self) -> http.client.HTTPConnection | None:
        with suppress(IndexError):
            while True:
                connection, until = self._idle.pop()
                if time.monotonic() < until and not _has_hung_up(connection.sock):
                    return connection
                connection.close()
        return None

    def _new(self) -> http.client.HTTPConnection:
        if self._tls:
            return http.client.HTTPSConnection(*self._address, context=self._tls)
        return http.client.HTTPConnection(*self._address)


def _has_hung_up(idle: socket.socket) -> bool:
    poll = select.poll()
    poll.register(idle, select.POLLIN)
    return bool(poll.poll(0))
