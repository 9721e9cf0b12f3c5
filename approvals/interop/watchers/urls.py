from django.urls import path, re_path

from approvals.api import problems
from approvals.interop.watchers.mcp import Mcp
from approvals.interop.watchers.views import AgentPresence

urlpatterns = [
    path("api/v1/agents/<str:name>/presence", AgentPresence.as_view()),
    path("api/v1/agents/<str:name>/presence/", AgentPresence.as_view(schema=None)),
    re_path(r"^mcp/?$", Mcp.as_view()),
    re_path(r"^mcp", problems.no_such_route),
]
