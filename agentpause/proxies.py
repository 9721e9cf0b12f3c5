"""What the proxies in front of the portal say of a request, and whether to believe it."""

import logging
from functools import cache, lru_cache
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

logger = logging.getLogger(__name__)

_FOR, _PROTO = b"x-forwarded-for", b"x-forwarded-proto"


class Proxies:
    def __init__(self) -> None:
        public = urlsplit(settings.AGENTPAUSE_PUBLIC_URL)
        host = public.netloc.encode()
        self._tls_hosts = (host, host + b":443") if public.scheme == "https" else ()
        self._sub_path = public.path
        self._count = settings.AGENTPAUSE_TRUSTED_PROXIES
        self._networks = settings.AGENTPAUSE_PROXY_ADDRESSES
        self._is_proxy = lru_cache(1024)(self._is_listed)
        self._warn_once = cache(_warn)

    def apply(self, scope: dict[str, Any], headers: dict[bytes, bytes]) -> None:
        """Gives the request its scheme, its sender's address, and its path within the portal."""
        # Some proxies take the sub-path off, and some leave it on.
        if self._sub_path and f"{scope['path']}/".startswith(f"{self._sub_path}/"):
            scope["path"] = scope["path"].removeprefix(self._sub_path) or "/"
        said = headers.get(_PROTO, b"").rpartition(b",")[2].strip().lower()
        # Anyone is believed about plain HTTP, which gains them nothing.
        is_tls = headers.get(b"host") in self._tls_hosts and said not in (b"http", b"ws")
        if _FOR in headers or _PROTO in headers:
            if not self._is_proxy(_peer(scope)):
                self._warn_once()
            else:
                scope["client"] = self._sender(scope), 0
                is_tls = said in (b"https", b"wss") if _PROTO in headers else is_tls
        if is_tls:
            scope["scheme"] = "https" if scope["type"] == "http" else "wss"

    def _sender(self, scope: dict[str, Any]) -> str:
        """Each proxy adds its peer to the end of the list. The sender wrote what stands before."""
        hops = b",".join(value for name, value in scope["headers"] if name == _FOR).decode("latin-1").split(",")
        try:
            # An IPv6 address may end in a zone, which is any text.
            return str(ip_address(hops[-self._count].strip().partition("%")[0]))
        except (IndexError, ValueError):
            return _peer(scope)

    def _is_listed(self, peer: str) -> bool:
        return bool(self._count and peer) and any(ip_address(peer) in network for network in self._networks)


def _peer(scope: dict[str, Any]) -> str:
    return str(scope["client"][0]) if scope.get("client") else ""


def _warn() -> None:
    logger.warning(
        "Ignoring X-Forwarded-For and X-Forwarded-Proto from a sender that is no trusted proxy. If it is your proxy, "
        "everyone shares its address and its limit on failed sign-ins: set AGENTPAUSE_TRUSTED_PROXIES and "
        "AGENTPAUSE_PROXY_ADDRESSES. This is said once."
    )
