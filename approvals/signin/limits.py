"""Who is asking, and how often. The rates are ACCOUNT_RATE_LIMITS."""

from typing import Any

from allauth.core.internal import ratelimit
from django.http import HttpRequest


def spend(request: HttpRequest, action: str, key: str) -> Any:
    """None if the limit is reached. Otherwise the attempt is counted, until the answer's `rollback` is called."""
    return ratelimit.consume(request, app="allauth.account", action=action, key=key, limit_get=True)


def address_of(request: HttpRequest) -> str:
    """Behind a trusted proxy, the server has put the sender's address here in place of the proxy's."""
    return str(request.META.get("REMOTE_ADDR", "unknown"))
