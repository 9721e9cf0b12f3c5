"""Every route, as every kind of caller."""

import pytest

from approvals.api.urls import ENDPOINTS
from tests.support.api import Caller
from tests.support.team import LARGE_REFUND, REFUND

CALLERS = [
    "agent",
    "reader",
    "stranger",
    "owner",
    "backup",
    "named",
    "auditor",
    "admin",
    "outsider",
    "contact",
    "delegate",
    "signaller",
]
SEES_RUN = {"agent", "reader", "owner", "backup", "named", "auditor", "admin", "contact", "delegate"}
SEES_AGENT = SEES_RUN - {"named", "contact", "delegate"}
EVERYONE = set(CALLERS)
CONTROLLERS = {"owner", "backup"}
SEES_GRANT = {*CONTROLLERS, "auditor", "admin"}
RUN = "runs/<str:run_id>"

# For each method and route: who sees the thing, and who may do it.
EXPECTED = {
    **{("GET", route): (EVERYONE, EVERYONE) for route in ("runs", "approvals", "escalations", "pause", "grants")},
    **{
        ("GET", RUN + route): (SEES_RUN, SEES_RUN)
        for route in ("", "/journal", "/memos", "/steps", "/sleeps", "/budget")
    },
    **{("POST", route): (EVERYONE, {"agent", "stranger"}) for route in ("runs", "runs/claim")},
    **{
        ("POST", f"{RUN}/{route}"): (SEES_RUN, {"agent"})
        for route in ("memos", "checkpoint", "heartbeat", "release", "finish", "steps", "results", "recheck", "sleep")
    },
    **{("POST", f"{RUN}/{route}"): (SEES_RUN, CONTROLLERS) for route in ("settle", "resume", "edit", "undo", "budget")},
    ("POST", f"{RUN}/pause"): (SEES_RUN, {*CONTROLLERS, "admin", "agent", "contact"}),
    ("POST", f"{RUN}/abort"): (SEES_RUN, {*CONTROLLERS, "admin", "agent"}),
    ("POST", f"{RUN}/wake"): (SEES_RUN, {*CONTROLLERS, "contact"}),
    ("POST", f"{RUN}/signals"): (SEES_RUN, {*CONTROLLERS, "agent", "signaller"}),
    **{("POST", f"{RUN}/{route}"): (SEES_RUN, {*CONTROLLERS, "admin"}) for route in ("takeover", "reassign")},
    **{("POST", route): (EVERYONE, {"admin"}) for route in ("pause", "resume")},
    ("GET", "agents/<str:name>/pause"): (SEES_AGENT, SEES_AGENT),
    ("POST", "agents/<str:name>/pause"): (SEES_AGENT, {*CONTROLLERS, "admin"}),
    ("POST", "agents/<str:name>/resume"): (SEES_AGENT, CONTROLLERS),
    ("GET", "approvals/<str:token>"): (SEES_RUN, SEES_RUN),
    ("POST", "approvals/<str:token>/decision"): (SEES_RUN, {"named"}),
    ("POST", "grants"): (EVERYONE - {"outsider", "contact", "delegate"}, {*CONTROLLERS, "named"}),
    ("GET", "grants/<str:grant_id>"): (SEES_GRANT, SEES_GRANT),
    ("POST", "grants/<str:grant_id>/revoke"): (SEES_GRANT, {*CONTROLLERS, "admin"}),
    ("POST", "escalations/<str:escalation_id>/acknowledge"): (SEES_RUN, CONTROLLERS),
}
BODIES = {
    "runs": {"key": "k", "intent": "x"},
    "claim": {"worker": "w"},
    "memos": {"key": "k", "value": 1},
    "checkpoint": {"key": "k"},
    "heartbeat": {},
    "release": {"seq": 1},
    "finish": {"outcome": "failed"},
    "steps": {"key": "k", "attempt": "a", "tool": "email"},
    "results": {"key": "k", "attempt": "a", "outcome": "done"},
    "recheck": {"seq": 1},
    "settle": {"key": "k", "attempt": "a", "outcome": "done", "reason": "r"},
    "resume": {"seq": 1, "reason": "r"},
    "edit": {"instruction": "i", "reason": "r"},
    "reassign": {"owner": "nobody", "reason": "r"},
    "sleep": {},
    "wake": {"key": "k", "reason": "r"},
    "signals": {"key": "k", "name": "n", "reason": "r"},
    "budget": {"key": "k", "count": 1, "reason": "r"},
    "decision": {"decision": "approve", "reason": "r"},
}


@pytest.fixture
def callers(team):
    for who in ("named", "contact", "delegate"):
        team.set_person(who)
    team.configure("stranger", owner=team.name("outsider"), backups=[])
    team.set_rules({**LARGE_REFUND, "approvers": [team.name("named")]})
    extra = {
        "reader": team.caller("agent", "bot", "--scope", "read"),
        "stranger": team.caller("agent", "stranger"),
        "signaller": team.caller("agent", "bot", "--scope", "signal"),
        **{who: team.caller("person", who) for who in ("named", "contact", "delegate")},
    }
    return {who: extra.get(who) or getattr(team, who) for who in CALLERS}


def scene(team):
    run = team.agent.open()
    held = run.ask("refund", REFUND)
    run.report("deploy", run.ask("deploy"), "unknown")
    unknown = run.escalations()[0]
    run.sleep(team.name("contact"), obligations=[{"what": "Reply", "delegate": team.name("delegate")}])
    grant = team.grant(tool="credit")["id"]
    return {
        "grant_id": grant,
        "run_id": run.id,
        "token": held["approval"],
        "name": team.agent.name,
        "escalation_id": unknown["id"],
    }


def test_every_route_has_an_expectation():
    routes = {(m.upper(), route) for route, view in ENDPOINTS.items() for m in ("get", "post") if hasattr(view, m)}
    assert routes == set(EXPECTED)


@pytest.mark.parametrize(("method", "route"), EXPECTED)
def test_unseen_is_404_and_seen_but_not_allowed_is_403(team, callers, method, route):
    sees, may = EXPECTED[method, route]
    body = BODIES.get(route.rpartition("/")[2], {"reason": "r"}) if method == "POST" else None
    if (method, route) == ("POST", "grants"):
        body |= {"key": "k", "agent": team.agent.name, "tool": "t", "max_uses": 1, "expires_at": "2020-01-01T00:00:00Z"}
    path = "/" + route
    for name, value in scene(team).items():
        path = path.replace(f"<str:{name}>", value)

    assert Caller(team.portal.send, "nobody", None).request(method, path, body).status_code == 401
    for who in sorted(CALLERS, key=lambda who: who in may):
        status = callers[who].request(method, path, body).status_code
        if who in may:
            assert status in (200, 201, 204, 409, 422), who
        else:
            assert status == (403 if who in sees else 404), who


@pytest.mark.parametrize("path", ["/runs", "/approvals", "/escalations"])
def test_lists_hold_exactly_what_the_caller_may_see(team, callers, path):
    scene(team)
    assert {who for who, caller in callers.items() if caller.get(path)["results"]} == SEES_RUN


def test_sight_goes_down_a_tree_and_never_up(team):
    helper, root = team.subagent(), team.agent.open()
    child = root.child(helper)
    for above in (team.agent, team.owner, team.backup):
        assert {run["id"] for run in above.get("/runs")["results"]} == {root.id, child.id}
    for below in (helper, team.outsider):
        assert [run["id"] for run in below.get("/runs")["results"]] == [child.id]
        below.get(f"/runs/{root.id}", 404)
    team.agent.post(f"/runs/{child.id}/steps", 403, key="k", attempt="a", tool="email")
    assert team.agent.control(child, "abort")["status"] == "aborted"


def test_a_backup_without_the_approver_role_cannot_vote(team):
    team.set_person("backup", roles=[])
    team.backup.decide(team.agent.open().ask("refund", REFUND), "approve", 403)


@pytest.mark.parametrize("how", ["revoked", "expired", "deactivated", "wrong secret"])
def test_a_token_stops_working(team, clock, how):
    backup = team.backup
    backup.get("/runs")
    if how == "revoked":
        team.portal.command("token", "revoke", backup.token)
    elif how == "expired":
        clock(30 * 86400)
    elif how == "deactivated":
        team.set_person("backup", active=False)
    else:
        backup.token = backup.token[:-1] + ("1" if backup.token.endswith("0") else "0")
    assert backup.get("/runs", 401)["code"] == "unauthenticated"
