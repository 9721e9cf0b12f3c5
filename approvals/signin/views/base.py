from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from approvals.signin import mail

View = Callable[..., HttpResponse]


def page(view: View) -> View:
    return never_cache(sensitive_post_parameters()(require_http_methods(["GET", "HEAD", "POST"])(view)))


def ways_in() -> dict[str, Any]:
    oidc = settings.AGENTPAUSE_OIDC
    return {"passwords": settings.AGENTPAUSE_PASSWORDS, "provider": oidc and oidc.name, "mail": mail.is_set_up()}


def outside(request: HttpRequest, template: str, title: str, status: int = 200, **context: Any) -> HttpResponse:
    """A page without the portal's frame, which shows what only someone who is let in may see."""
    return render(request, f"{template}.html", {**ways_in(), "title": title, **context}, status=status)


def inside(request: HttpRequest, template: str, title: str, **context: Any) -> HttpResponse:
    return render(request, f"{template}.html", {**admin.site.each_context(request), "title": title, **context})
