"""The portal's pages, by job."""

from collections.abc import Callable
from typing import Any

from django.urls import URLPattern, path

from approvals.admin import setup
from approvals.admin.pages import View, page
from approvals.admin.unsent import keeping_unsent_forms
from approvals.admin.urls import audit, oversight, policy, team


def patterns(signed_in: Callable[[View], View]) -> list[URLPattern]:
    def route(pattern: str, view: View, name: str, **arguments: Any) -> URLPattern:
        return path(pattern, keeping_unsent_forms(signed_in(page(view))), arguments, name=name)

    pages = (pattern for job in (oversight, policy, team, audit) for pattern in job.patterns(route))
    return [path("setup/<token>/", setup.first_administrator, name="setup"), *pages]
