"""What the pages and the sign-in both read from a browser's request."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest


def posted(request: HttpRequest) -> Any:
    return request.POST if request.method == "POST" else None


def portal_address(request: HttpRequest) -> str:
    """Not for a link that is sent to someone else, since the Host header is the sender's to choose."""
    return settings.AGENTPAUSE_PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")
