"""Who is asking, and how often. The rates are ACCOUNT_RATE_LIMITS."""

from contextlib import suppress
from ipaddress import ip_address
from typing import Any

from allauth.core.internal import ratelimit
from django.conf import settings
from django.http import HttpRequest


def spend(request: HttpRequest, action: str, key: str) -> Any:
    """None if the limit is reached. Otherwise the attempt is counted, until the answer's `rollback` is called."""
    return ratelimit.consume(request, app="allauth.account", action=action, key=key, limit_get=True)


def address_of(request: HttpRequest) -> str:
    """Each trusted proxy adds its peer to the end of X-Forwarded-For. What stands before those, the sender wrote."""
    proxies, hops = settings.AGENTPAUSE_TRUSTED_PROXIES, _forwarded_for(request).split(",")
    if 0 < proxies <= len(hops):
        with suppress(ValueError):
            return str(ip_address(hops[-proxies].strip()))
    return str(request.META.get("REMOTE_ADDR", "unknown"))


def _forwarded_for(request: HttpRequest) -> str:
    # WSGI merges X_Forwarded_For, which a proxy may pass on untouched, into the same variable.
    if scope := request.META.get("asgi.scope"):
        return ",".join(value.decode("latin-1") for name, value in scope["headers"] if name == b"x-forwarded-for")
    return request.headers.get("X-Forwarded-For", "")
