"""Bad input gets a clear error and changes nothing. Odd but valid input comes back as it was sent."""

import jsonschema_rs
import pytest
from drf_spectacular.validation import validate_schema

from audit.models import Entry
from tests.support.in_process import send
from tests.support.team import REFUND

ODD = '{"z":1e22,"a":19.90,"big":123456789012345678901234567890,'
ODD += '"nul":"a\\u0000b","text":"\u202e\U0001f600<b>","n":[-0.0,null]}'
STEP = '{"key":"k","attempt":"a","tool":"email","args":%s}'


@pytest.fixture
def run(team):
    return team.agent.open()


def refused(team, method, path, **request):
    agent = team.agent
    entries = Entry.objects.count()
    response = agent.request(method, path, **request)
    assert (response["Content-Type"], Entry.objects.count()) == ("application/problem+json", entries)
    return response.json()


def test_agent_json_comes_back_byte_for_byte(team, run):
    def post(route, body):
        return team.agent.request("POST", f"/runs/{run.id}/{route}", content=body.encode()).text

    assert ODD in post("steps", STEP % ODD)
    post("results", f'{{"key":"k","attempt":"a","outcome":"done","result":[{ODD}]}}')
    assert f"[{ODD}]" in post("steps", STEP % ODD)
    assert ODD in post("memos", f'{{"key":"m","value":{ODD}}}')
    assert ODD in post("checkpoint", f'{{"key":"c","context":{ODD}}}')
    for route in ("", "/steps", "/memos", "/journal"):
        assert ODD in team.owner.request("GET", f"/runs/{run.id}{route}").text


def test_free_text_may_hold_nul(team):
    run = team.agent.open(intent=" a\x00b ")
    held = run.ask("refund", REFUND, reason="c\x00d")
    decided = team.owner.decide(held, "deny", reason="e\x00f")
    assert (run.read()["intent"], decided["reason"], run.ask("refund", REFUND)["reason"]) == (
        " a\x00b ",
        "c\x00d",
        "e\x00f",
    )


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"key":', "line 1, column 8"),
        (STEP % '{"amount":1,"amount":1000}', '"amount" appears twice'),
        (STEP % '{"amount":NaN}', "NaN"),
        (STEP % '{"amount":1e999}', "out of range"),
        (STEP % '{"amount":1e-99999999999999999999}', "out of range"),
        (STEP % ('{"amount":%s}' % ("-" + "9" * 4300)), "too many digits"),
        (STEP % '{"text":"\\ud800"}', "lone surrogate"),
        (STEP % '{"\\udc00":1}', "lone surrogate"),
        (STEP % ('{"a":%s}' % ("[" * 63 + "]" * 63)), "64 levels"),
        ("[" * 100_000, "64 levels"),
        (b'{"key":"\xff"}', "UTF-8"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_malformed_json_is_400_with_the_cause(team, run, body, cause):
    problem = refused(team, "POST", f"/runs/{run.id}/steps", content=body)
    assert (problem["status"], problem["code"]) == (400, "malformed")
    assert cause in problem["detail"]


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"retrysafe": True}, "retrysafe"),
        ({"key": 5}, "key"),
        ({"key": " "}, "key"),
        ({"key": "k" * 256}, "key"),
        ({"key": "a\x00"}, "key"),
        ({"attempt": None}, "attempt"),
        ({"args": [1]}, "args"),
        ({"ask": "true"}, "ask"),
        ({"lease_seconds": "30"}, "lease_seconds"),
        ({"lease_seconds": True}, "lease_seconds"),
        ({"lease_seconds": 10**30}, "lease_seconds"),
        ({"once": "run"}, "once"),
        ({"once": ["agent"]}, "once"),
        ({"once": ""}, "once"),
        ({"question": {"prompt": "?"}}, "tool"),
        ({"question": {"promt": "?"}}, "question.promt"),
        ({"retry": "a"}, "attempt"),
    ],
)
def test_an_invalid_step_is_422_and_names_the_field(team, run, change, field):
    problem = refused(team, "POST", f"/runs/{run.id}/steps", body={"key": "k", "attempt": "a", "tool": "t", **change})
    assert (problem["status"], [error["field"] for error in problem["errors"]]) == (422, [field])
    assert problem["detail"].startswith(f"{field}: ")


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("/runs", [], "body"),
        ("/runs", {"key": "k"}, "intent"),
        ("/runs", {"key": "k", "intent": "x", "tools": "refund"}, "tools"),
        ("/runs", {"key": "k", "intent": "x", "tools": ["a", 1]}, "tools.1"),
        (
            "/runs",
            {
                "key": "k",
                "intent": "x",
                "prohibited_interruptions": [{"name": "t", "tools": ["a"] * 17, "reason": "r"}],
            },
            "prohibited_interruptions.0.tools",
        ),
        ("/runs/claim", {"worker": "w", "wait": 61}, "wait"),
        ("/runs/claim", {"worker": "w", "wait": "nan"}, "wait"),
    ],
)
def test_other_invalid_bodies_name_the_field(team, path, body, field):
    assert [error["field"] for error in refused(team, "POST", path, body=body)["errors"]] == [field]


@pytest.mark.parametrize(
    "query",
    [
        {"status": "asleep"},
        {"staus": "paused"},
        {"agent": "a\x00"},
        {"cursor": "x"},
        {"cursor": "cD1hYmM="},
        {"limit": "0"},
    ],
)
def test_a_bad_filter_is_refused_and_not_ignored(team, query):
    assert refused(team, "GET", "/runs", params=query)["errors"][0]["field"] == next(iter(query))


@pytest.mark.parametrize("path", ["/runs/%00", "/runs/%00/heartbeat", "/approvals/%00", "/nowhere"])
def test_what_does_not_exist_is_404(team, path):
    assert refused(team, "POST" if "heartbeat" in path else "GET", path)["status"] == 404


def test_every_act_of_a_person_needs_a_reason(team, run):
    team.owner.decide(run.ask("refund", REFUND), "approve", 422, reason=" \n")
    assert team.owner.post(f"/runs/{run.id}/pause", 422)["errors"][0]["field"] == "reason"


def test_the_openapi_schema_is_valid_and_describes_real_answers(team, run):
    schema = send("GET", "/api/v1/schema?format=json").json()
    validate_schema(schema)
    held = run.ask("refund", REFUND)
    answers = {
        ("/api/v1/runs/{run_id}/steps", "post"): held,
        ("/api/v1/runs/{run_id}/steps", "get"): team.agent.get(f"/runs/{run.id}/steps"),
        ("/api/v1/runs/{run_id}/journal", "get"): team.agent.get(f"/runs/{run.id}/journal"),
        ("/api/v1/runs/{run_id}/pause", "post"): team.owner.control(run, "pause"),
        ("/api/v1/approvals/{token}/decision", "post"): team.owner.decide(held, "approve"),
        ("/api/v1/runs", "get"): team.owner.get("/runs"),
    }
    for (path, method), answer in answers.items():
        described = schema["paths"][path][method]["responses"]["200"]["content"]["application/json"]["schema"]
        validator = jsonschema_rs.validator_for({**described, "components": schema["components"]}, offline=True)
        validator.validate(answer)
        assert not validator.is_valid({})
