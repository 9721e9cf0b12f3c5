"""What the pages and the sign-in both read from a browser's request."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest

UNSENT_FORM = "unsent_form"  # in the session: what was sent after a sign-in had expired


def posted(request: HttpRequest) -> Any:
    """The form's data: what was just sent, or what is being given back after a sign-in."""
    return request.POST if request.method == "POST" else vars(request).get("unsent")


def portal_address(request: HttpRequest) -> str:
    """Not for a link that is sent to someone else, since the Host header is the sender's to choose."""
    return settings.AGENTPAUSE_PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")
