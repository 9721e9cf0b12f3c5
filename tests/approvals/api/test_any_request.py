"""schemathesis on the portal's own schema: no request gets a 500, and every answer is as the schema describes it."""

import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta

import pytest
import schemathesis
from hypothesis import Phase, given
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from tests.support.fuzzing import BY_HAND, seeded
from tests.support.team import REFUND, Team

pytestmark = pytest.mark.slow

CHECKS = [schemathesis.checks.not_a_server_error, content_type_conformance, response_schema_conformance]


def scene(team, route):
    """Real values for a request's path and body, from a new run in a state in which the route can succeed."""
    run = team.agent.open()
    path = {"run_id": run.id, "name": team.agent.name}
    body = {
        "key": "k",
        "attempt": "a",
        "tool": "refund",
        "parent": run.id,
        "agent": team.agent.name,
        "owner": team.backup.name,
        "safety_contact": team.owner.name,
        "when": "true",
        "expires_at": (datetime.now(UTC) + timedelta(hours=1)).isoformat(),
    }
    if re.search("approvals|GET.*(run_id|runs)", route):
        path["token"] = run.ask("refund", REFUND)["approval"]
    if re.search("results|settle|escalations|GET.*run_id", route):
        run.report("k", run.ask("email", key="k", attempt="a"), "unknown")
        path["escalation_id"] = run.escalations()[0]["id"]
    if re.search("wake|sleeps|presence|signals", route):
        run.sleep(team.owner.name, key="k")
    if re.search("}/(resume|edit|undo)", route):
        team.owner.control(run, "pause", grace_seconds=0)
        run.post("heartbeat")
    if "claim" in route:
        run.release()
    if "grants" in route:
        path["grant_id"] = team.grant(tool="other")["id"]
    return path, {**body, "seq": run.read()["seq"]}


def without_waiting(members):
    if isinstance(members, dict) and isinstance(members.get("wait"), int | float | str):
        members["wait"] = 0


def exercise(operation, cases, team, real, statuses):
    path, body = real

    @seeded(7, phases=[Phase.generate])  # the portal's state moves on, so a failure cannot be replayed to shrink it
    @given(cases, st.integers(0, 7))
    def send(case, chance):
        if chance < 7:
            case.path_parameters = {name: path[name] for name in case.path_parameters or ()}
        if chance < 5 and isinstance(case.body, dict):
            case.body.update({name: body[name] for name in body.keys() & case.body.keys()})
            if operation.path.endswith("/steps") and "question" not in case.body:
                case.body["tool"] = body["tool"]
        if operation.path.endswith("/hooks"):
            case.query = {**(case.query or {}), "wait": 0}
        without_waiting(case.query)
        without_waiting(case.body)
        for caller in (team.agent, team.owner):
            response = case.call(base_url=team.portal.url, headers={"Authorization": f"Bearer {caller.token}"})
            case.validate_response(response, checks=CHECKS)
            statuses[operation.label].add(response.status_code)

    send()


@pytest.mark.timeout(0 if BY_HAND else 600)
def test_no_request_gets_a_500_or_an_answer_that_the_schema_does_not_describe(own_portal, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    team = Team(own_portal.start())
    team.set_person("owner", roles=["administrator", "approver"])
    described = own_portal.send("GET", "/api/v1/schema", params={"format": "json"}).json()
    statuses = defaultdict(set)
    for found in schemathesis.openapi.from_dict(described).get_all_operations():
        operation = found.ok()
        real = scene(team, operation.label)
        valid, invalid = operation.as_strategy(), operation.as_strategy(generation_mode=GenerationMode.NEGATIVE)
        exercise(operation, valid, team, real, statuses)
        if operation.body or operation.query:  # not every query can be made invalid
            exercise(operation, invalid | valid, team, real, statuses)
        if operation.path in ("/api/v1/pause", "/api/v1/agents/{name}/pause"):
            switch = operation.path.removeprefix("/api/v1").format(name=team.agent.name)
            seq = team.owner.post(switch, reason="To learn its seq")["seq"]
            team.owner.post(switch.replace("/pause", "/resume"), reason="On to the next route", seq=seq)

    assert len(statuses) == sum(map(len, described["paths"].values()))
    assert [label for label, seen in statuses.items() if not seen & {200, 201, 204, 409, 422}] == []
    assert sum(min(seen) < 300 for seen in statuses.values()) >= 0.85 * len(statuses)
    assert "Traceback" not in own_portal.log
