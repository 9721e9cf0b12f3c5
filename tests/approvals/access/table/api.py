"""The REST API, Claude Code's hooks, presence, MCP and the sockets."""

from tests.approvals.access.expectations import (
    ADMIN,
    CONTROLLERS,
    EVERYONE,
    NOBODY,
    READERS,
    SEES_AGENT,
    SEES_GRANT,
    SEES_RUN,
    Api,
    Open,
    Socket,
    Tool,
)

RUN, AGENT, WORKERS = "runs/<str:run_id>", {"agent"}, {"agent", "stranger"}
WHY = {"reason": "r"}
ATTEMPT = {"key": "deploy", "attempt": "a", "outcome": "done"}
SLEEP = {"type": "predictive", "resume_condition": "c", "max_seconds": 60, "safety_contact": "$owner", **WHY}
GRANT = {"key": "k", "agent": "$name", "tool": "t", "max_uses": 1, "expires_at": "$in_an_hour", **WHY}
HOOK = {"hook_event_name": "PreToolUse", "session_id": "s", "tool_use_id": "u", "tool_name": "Read", "tool_input": {}}


def on_run(post, get=None, **body):
    return Api(SEES_RUN, get, post, body=body)


CALLS = {
    **{route: Api(EVERYONE, EVERYONE) for route in ("approvals", "escalations")},
    **{RUN + route: Api(SEES_RUN, SEES_RUN) for route in ("", "/journal", "/sleeps")},
    "runs": Api(EVERYONE, EVERYONE, WORKERS, body={"key": "k", "intent": "x"}),
    "runs/claim": Api(EVERYONE, post=WORKERS, body={"worker": "w"}),
    f"{RUN}/memos": on_run(AGENT, SEES_RUN, key="k", value=1),
    f"{RUN}/steps": on_run(AGENT, SEES_RUN, key="k", attempt="a", tool="email"),
    f"{RUN}/checkpoint": on_run(AGENT, key="k"),
    f"{RUN}/heartbeat": on_run(AGENT),
    f"{RUN}/release": on_run(AGENT, seq=1),
    f"{RUN}/finish": on_run(AGENT, outcome="failed"),
    f"{RUN}/results": on_run(AGENT, **ATTEMPT),
    f"{RUN}/batch": on_run(AGENT),
    f"{RUN}/recheck": on_run(AGENT, seq=1),
    f"{RUN}/sleep": on_run(AGENT, key="k", **SLEEP),
    f"{RUN}/settle": on_run(CONTROLLERS, **ATTEMPT, **WHY),
    f"{RUN}/resume": on_run(CONTROLLERS, seq=1, **WHY),
    f"{RUN}/edit": on_run(CONTROLLERS, instruction="i", **WHY),
    f"{RUN}/undo": on_run(CONTROLLERS, **WHY),
    f"{RUN}/budget": on_run(CONTROLLERS, SEES_RUN, key="k", count=1, **WHY),
    f"{RUN}/pause": on_run({*CONTROLLERS, "admin", "agent", "contact"}, **WHY),
    f"{RUN}/abort": on_run({*CONTROLLERS, "admin", "agent"}, **WHY),
    f"{RUN}/wake": on_run({*CONTROLLERS, "contact"}, key="night", **WHY),
    f"{RUN}/signals": on_run({*CONTROLLERS, "agent", "signaller"}, key="k", name="n", **WHY),
    f"{RUN}/takeover": on_run(CONTROLLERS | ADMIN, **WHY),
    f"{RUN}/reassign": on_run(CONTROLLERS | ADMIN, owner="$spare", **WHY),
    "pause": Api(EVERYONE, EVERYONE, ADMIN, body=WHY),
    "resume": Api(EVERYONE, post=ADMIN, body={"seq": 1, **WHY}),
    "agents/<str:name>/pause": Api(SEES_AGENT, SEES_AGENT, CONTROLLERS | ADMIN, body=WHY),
    "agents/<str:name>/resume": Api(SEES_AGENT, post=CONTROLLERS, body={"seq": 1, **WHY}),
    "agents/<str:name>/reconcile": Api(SEES_AGENT, SEES_AGENT, CONTROLLERS, body=WHY),
    "agents/<str:name>/presence": Api(SEES_AGENT, SEES_AGENT),
    "approvals/<str:token>": Api(SEES_RUN, SEES_RUN),
    "approvals/<str:token>/decision": on_run({"named"}, decision="approve", **WHY),
    "escalations/<str:escalation_id>/acknowledge": on_run(CONTROLLERS, **WHY),
    "grants": Api(EVERYONE - {"outsider", "contact", "delegate"}, EVERYONE, {*CONTROLLERS, "named"}, body=GRANT),
    "grants/<str:grant_id>": Api(SEES_GRANT, SEES_GRANT),
    "grants/<str:grant_id>/revoke": Api(SEES_GRANT, post=CONTROLLERS | ADMIN, body=WHY),
    "token": Api(EVERYONE, {*EVERYONE, "gateway caller"}, nobody=NOBODY - {"gateway caller"}),
    "signed-grants/check": Open({405}, {200}, body={"grant": "made-up"}),
    "claude/hooks": Api(EVERYONE, post=WORKERS, body=HOOK),
    "hook": Api(EVERYONE, post=WORKERS, body={**HOOK, "agentpause": {"host": "codex", "project": "/p", "home": "/h"}}),
    "claude/declined": Api(EVERYONE, post=WORKERS, body={"session_id": "s", "tool_use_ids": ["u"]}),
}
OTHERS = {
    "^mcp/?$": Tool(SEES_RUN, "mcp"),
    "^mcp": Open({404}, {403, 404}, "mcp/other"),
    "^api/v1/schema/?$": Open({200}, {405}, "api/v1/schema"),
    "^api/v1/docs/?$": Open({200}, {405}, "api/v1/docs"),
    "^healthz/?$": Open({200}, {200, 405}, "healthz"),
    ".well-known/jwks.json": Open({200}, {403, 405}),
    "metrics": Api(EVERYONE, READERS),
    "^api/": Open({404}, {404}, "api/v1/other"),
}
SOCKETS = {
    "^ws/runs/(?P<run_id>[^/]+)/?$": Socket("ws/runs/$run_id", SEES_RUN),
    "^ws/changes/?$": Socket("ws/changes", EVERYONE),
    "": Socket("ws/other", set()),
}
