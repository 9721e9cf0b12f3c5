"""What the pages and the sign-in both read from a browser's request, and links to the pages."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.urls import get_script_prefix, reverse

UNSENT_FORM = "unsent_form"  # in the session: what was sent after a sign-in had expired


def posted(request: HttpRequest) -> Any:
    """The form's data: what was just sent, or what is being given back after a sign-in."""
    return request.POST if request.method == "POST" else vars(request).get("unsent")


def portal_address(request: HttpRequest) -> str:
    """Not for a link that is sent to someone else, since the Host header is the sender's to choose."""
    return settings.AGENTPAUSE_PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")


def public_link(page: str, *arguments: str, address: str = "http://127.0.0.1:8000") -> str:
    """`address` is for a portal with no public URL."""
    # That URL has the sub-path, which `reverse` adds in some threads only.
    path = reverse(page, args=arguments, urlconf=settings.ROOT_URLCONF).removeprefix(get_script_prefix())
    return f"{settings.AGENTPAUSE_PUBLIC_URL or address}/{path}"


def address_of(request: HttpRequest) -> str:
    """The sender's address. Behind a trusted proxy, the server has put it here in place of the proxy's."""
    return str(request.META.get("REMOTE_ADDR", "unknown"))
