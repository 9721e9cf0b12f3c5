"""The auditor's pages."""

from django.urls import URLPattern

from approvals.admin.pages import Route


def patterns(route: Route) -> list[URLPattern]:
    return []
