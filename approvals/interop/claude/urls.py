from django.urls import path

from approvals.interop.claude import views

_ENDPOINTS = {"hooks": views.Hooks, "declined": views.Declined}

urlpatterns = [
    *(path(f"api/v1/claude/{route}", view.as_view()) for route, view in _ENDPOINTS.items()),
    *(path(f"api/v1/claude/{route}/", view.as_view(schema=None)) for route, view in _ENDPOINTS.items()),
]
