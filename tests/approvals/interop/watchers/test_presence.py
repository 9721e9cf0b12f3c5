import json
import re
from xml.etree import ElementTree

import jsonschema_rs
import pytest

from approvals.interop.watchers import presence
from tests.support.in_process import send
from tests.support.manual import sample
from tests.support.team import REFUND

PIDF = "application/pidf+xml"
NAMESPACES = {"": "urn:ietf:params:xml:ns:pidf", "ap": "urn:agentpause:presence:1"}


def read(team, caller=None, agent=None, slash="", **headers):
    headers = {"Authorization": f"Bearer {(caller or team.owner).token}", **headers}
    path = f"/api/v1/agents/{agent or team.agent.name}/presence{slash}"
    return team.portal.send("GET", path, json=None, content=None, params=None, headers=headers)


def tuples(response):
    return ElementTree.fromstring(response.content).findall("tuple", NAMESPACES)


def text(element, path):
    return element.findtext(path, namespaces=NAMESPACES)


def test_only_a_live_running_run_is_open(team, clock):
    lost, dormant, waiting, ended = (team.agent.open() for _ in range(4))
    lost.sleep(team.backup.name, heartbeat_seconds=60)
    dormant.sleep(team.backup.name)
    waiting.ask("refund", REFUND)
    ended.post("finish", outcome="completed")
    clock(181)
    running = team.agent.open()
    expected = [
        (lost.id, "closed", "lost"),
        (running.id, "open", "running"),
        (waiting.id, "closed", "waiting"),
        (dormant.id, "closed", "dormant"),
    ]
    assert [(run["id"], run["basic"], run["state"]) for run in read(team).json()["runs"]] == expected
    document = read(team, Accept=PIDF)
    found = [(t.get("id"), text(t, "status/basic"), text(t, "status/ap:state")) for t in tuples(document)]
    assert found == [(f"run-{run}", basic, state) for run, basic, state in expected]
    assert re.fullmatch(f"pres:{team.agent.name}@.+", ElementTree.fromstring(document.content).get("entity"))


def test_the_documents_are_as_the_manual_and_the_schema_describe_them(team):
    team.agent.open().sleep(team.backup.name)
    documented, real = json.loads(sample("agents/watchers.md", '"open_runs"')), read(team).json()
    for part in (lambda d: d, lambda d: d["runs"][0], lambda d: d["runs"][0]["dormancy"]):
        assert part(documented).keys() == part(real).keys()
    sample_xml = sample("agents/watchers.md", "<presence")
    shapes = [[e.tag for e in ElementTree.fromstring(x).iter()] for x in (sample_xml, read(team, Accept=PIDF).content)]
    assert shapes[0] == shapes[1]

    schema = send("GET", "/api/v1/schema?format=json").json()
    [path] = [path for path in schema["paths"] if "presence" in path or "mcp" in path]
    described = schema["paths"][path]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
    jsonschema_rs.validator_for({**described, "components": schema["components"]}, offline=True).validate(real)


@pytest.mark.parametrize("media_type", ["application/json", PIDF])
def test_an_etag_outlasts_heartbeats_and_changes_with_the_state(live_team, media_type):
    run = live_team.agent.open()
    first = read(live_team, Accept=media_type)
    again = {"Accept": media_type, "If-None-Match": f'"other", W/{first.headers["ETag"]}'}
    run.post("heartbeat")
    same = read(live_team, slash="/", **again)
    assert (first.headers["Content-Type"], same.status_code, same.content) == (media_type, 304, b"")
    assert same.headers["ETag"] == first.headers["ETag"]
    run.sleep(live_team.backup.name)
    assert read(live_team, **again).status_code == 200


def test_accept_chooses_the_format(team):
    accepts = ["*/*", f"application/json;q=0.5, {PIDF}", f"{PIDF};q=0, */*"]
    answers = [read(team, Accept=accept) for accept in accepts]
    assert [answer.headers["Content-Type"] for answer in answers] == ["application/json", PIDF, "application/json"]
    assert answers[0].headers["ETag"] != answers[1].headers["ETag"]
    assert (read(team, Accept="text/html").status_code, read(team, Accept="text/html").json()["code"]) == (
        406,
        "not_acceptable",
    )


def test_an_agents_text_stays_text(team):
    words = "</ap:intent><tuple id='x'/>&amp;]]>\r\n\0\x1b\uffff é😀"
    team.agent.open(intent=words).sleep(team.backup.name, resume_condition=words)
    [only] = tuples(read(team, Accept=PIDF))
    expected = words.replace("\0\x1b\uffff", "\ufffd" * 3)
    assert text(only, "ap:intent") == text(only, "status/ap:dormancy/ap:resume-condition") == expected
    assert read(team).json()["runs"][0]["intent"] == words


def test_the_document_is_bounded(team, monkeypatch):
    monkeypatch.setattr(presence, "MOST_RUNS", 2)
    for _ in range(3):
        team.agent.open(intent="x" * 1000)
    found = read(team).json()
    assert (found["open_runs"], [len(run["intent"]) for run in found["runs"]]) == (3, [200, 200])


def test_presence_is_for_those_who_may_see_the_agent(team):
    helper = team.subagent()
    team.agent.open().child(helper)
    team.owner.post(f"/agents/{team.agent.name}/pause", reason="Looking into it")
    for caller in (team.agent, team.backup, team.auditor):
        found = read(team, caller).json()
        assert (found["paused"], found["open_runs"]) == (True, 1)
    strangers = (team.outsider, helper, team.caller("agent", "bot", "--scope", "signal"))
    assert {read(team, caller).status_code for caller in strangers} == {404}
    assert read(team, agent="no%00such").status_code == 404
    assert read(team, Authorization="").status_code == 401
