"""Keeps notifications away from private addresses, unless a setting allows them.

The check is on each connection as it is made, whichever library makes it, so neither a redirect nor a
name that resolves differently the second time gets past it.
"""

import ipaddress
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from django.conf import settings

REFUSAL = "It is a private address. AGENTPAUSE_NOTIFY_PRIVATE_ADDRESSES=true allows those."
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_guarded = threading.local()


class PrivateAddress(Exception):
    pass


def is_private(address: str) -> bool:
    """Raises ValueError if it is a name and not an address."""
    ip = ipaddress.ip_address(address.strip("[]"))
    if isinstance(ip, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(ip.packed[-4:]) if ip in _NAT64 else None
        ip = ip.ipv4_mapped or ip.sixtofour or translated or ip
    return not ip.is_global or ip.is_multicast


def refuse_named(host: str) -> None:
    """An early answer for what is plainly private. Raises ValueError."""
    private = f".{host.lower().rstrip('.')}".endswith(".localhost")
    with suppress(ValueError):
        private = is_private(host)
    if private and not settings.AGENTPAUSE_NOTIFY_PRIVATE_ADDRESSES:
        raise ValueError(REFUSAL)


@contextmanager
def public_only() -> Iterator[None]:
    """Raises PrivateAddress if this thread tried one, even where a library swallowed the refusal."""
    if settings.AGENTPAUSE_NOTIFY_PRIVATE_ADDRESSES:
        yield
        return
    _install()
    _guarded.refused = False
    try:
        yield
    finally:
        if vars(_guarded).pop("refused"):
            raise PrivateAddress(REFUSAL) from None


@cache
def _install() -> None:
    sys.addaudithook(_check)


def _check(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("socket.connect", "socket.sendto") or not hasattr(_guarded, "refused"):
        return
    sock, address = arguments
    on_the_internet = sock.family in (socket.AF_INET, socket.AF_INET6)
    if not on_the_internet or any(is_private(str(found[4][0])) for found in socket.getaddrinfo(address[0], None)):
        _guarded.refused = True
        raise PermissionError(REFUSAL)
