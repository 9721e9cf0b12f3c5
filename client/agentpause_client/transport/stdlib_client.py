"""Blocking requests through the standard library, at a fraction of httpx's cost. Proxies are left to httpx."""

import http.client
import select
import socket
import ssl
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple
from urllib.request import getproxies, proxy_bypass

import httpx2

KEEP_SECONDS = 4
_MOST_KEPT = 100


class Response(NamedTuple):
    status: int
    retry_after: str
    content: bytes


def is_possible(url: httpx2.URL, use_proxies: bool) -> bool:
    proxied = use_proxies and {url.scheme, "all"} & getproxies().keys() and not proxy_bypass(url.host)
    return url.scheme in ("http", "https") and not url.userinfo and not proxied and hasattr(select, "poll")


class StdlibClient:
    """Headers and targets go out as they are given, so the caller must have checked or quoted them."""

    def __init__(self, url: httpx2.URL, headers: Mapping[str, str], tls: ssl.SSLContext) -> None:
        self._address = url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)
        self._prefix = url.raw_path.decode()
        always = {"Host": url.netloc.decode(), "Accept-Encoding": "identity", **headers}
        self._headers = "".join(f"{name}: {value}\r\n" for name, value in always.items())
        self._tls = tls if url.scheme == "https" else None
        self._idle: deque[tuple[socket.socket, float]] = deque()
        self._closed = False

    def request(self, method: str, target: str, content: bytes, timeout: float) -> Response:
        head = f"{method} {self._prefix}{target} HTTP/1.1\r\n{self._headers}Content-Length: {len(content)}\r\n\r\n"
        connection = self._kept() or self._connect(timeout)
        try:
            connection.settimeout(timeout)
            # A refusal may come before the whole body has gone, and is then still there to read.
            with suppress(ConnectionError, ssl.SSLEOFError):
                # HTTPConnection would write the head and the body apart, and wake the portal for each.
                connection.sendall(head.encode() + content)
            with http.client.HTTPResponse(connection, method=method) as answer:
                answer.begin()
                body = answer.read()
        except BaseException:
            connection.close()
            raise
        if answer.will_close or self._closed or len(self._idle) >= _MOST_KEPT:
            connection.close()
        else:
            self._idle.append((connection, time.monotonic() + KEEP_SECONDS))
        return Response(answer.status, answer.headers.get("Retry-After", ""), body)

    def close(self) -> None:
        self._closed = True
        while connection := self._kept():
            connection.close()

    def _kept(self) -> socket.socket | None:
        with suppress(IndexError):
            while True:
                connection, until = self._idle.pop()
                if time.monotonic() < until and not _has_hung_up(connection):
                    return connection
                connection.close()
        return None

    def _connect(self, timeout: float) -> socket.socket:
        connection = socket.create_connection(self._address, timeout)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self._tls.wrap_socket(connection, server_hostname=self._address[0]) if self._tls else connection


def _has_hung_up(idle: socket.socket) -> bool:
    poll = select.poll()
    poll.register(idle, select.POLLIN)
    return bool(poll.poll(0))
