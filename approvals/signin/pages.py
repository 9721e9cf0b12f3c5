"""Rendering a page for someone who is not signed in."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from approvals.signin import mail


def outside(request: HttpRequest, template: str, title: str, status: int = 200, **context: Any) -> HttpResponse:
    """A page without the portal's frame, which shows what only someone who is let in may see."""
    return render(request, f"{template}.html", {**ways_in(), "title": title, **context}, status=status)


def ways_in() -> dict[str, Any]:
    oidc = settings.AGENTPAUSE_OIDC
    return {"passwords": settings.AGENTPAUSE_PASSWORDS, "provider": oidc and oidc.name, "mail": mail.is_set_up()}
