"""What the gateway reads, what it refuses to, and what it lets back out."""

import http.client as plain
import json
from urllib.parse import quote

import pytest

from agentpause_client.signed_grants import Verifier
from tests.integrations.gateway.apis import KEY
from tests.integrations.gateway.kit import approval_in, newest_run, steps

JSON, FORM = ("Content-Type", "application/json"), ("Content-Type", "application/x-www-form-urlencoded")
REFUNDS = "POST /stripe/v1/refunds"


def test_json_a_form_and_a_query_are_one_call_and_go_out_as_the_api_wants(team, http, apis, charge):
    asked = {"charge": charge, "amount": 18000}
    ways = [
        {"json": asked},
        {"data": asked},
        {"params": asked},
        {"params": {"amount": 18000}, "json": {"charge": charge}},
    ]
    held = [http.post("/stripe/v1/refunds", **way).text for way in ways] + [
        http.post("/stripe/V1/Refunds/", data=asked).text
    ]
    assert len(set(held)) == 1
    team.owner.decide(approval_in(team, held[0])["token"], "approve")
    assert http.post("/stripe/v1/refunds", params=asked).json()["amount"] == 18000
    assert [(one.target, one.body) for one in apis.requests] == [
        ("/stripe/v1/refunds", f"charge={charge}&amount=18000".encode())
    ]


@pytest.mark.parametrize(
    ("line", "headers", "body", "why"),
    [
        ("GET /stripe/v1/x/../refunds", [], "", "dot segment"),
        ("GET /stripe/v1/%2e%2E/refunds", [], "", "dot segment"),
        ("GET /stripe//v1/refunds", [], "", "an empty one"),
        ("GET /stripe/v1%2Frefunds", [], "", "encoded slash"),
        ("GET /stripe/v1%252Frefunds", [], "", "double encoding"),
        ("GET /stripe/v1/refunds;x=1", [], "", "semicolon"),
        ("GET /stripe/v1%5Crefunds", [], "", "backslash"),
        ("GET /stripe/v1/%ff", [], "", "utf-8"),
        ("GET /stripe/v1/payouts?_method=POST", [], "", "override its method"),
        ("GET /stripe/v1/payouts", [("X-HTTP-Method-Override", "POST")], "", "x-http-method-override"),
        ("GET /stripe/v1/payouts", [FORM], "amount=1", "no body"),
        ("GET /stripe/v1/payouts?limit=1&limit=2", [], "", "twice"),
        ("TRACE /stripe/v1/payouts", [], "", "not relayed"),
        ("GET /stripe/v1/payouts?key=TOKEN", [], "", "must not go upstream"),
        (REFUNDS, [FORM], "amount=1&amount=18000", "twice"),
        (f"{REFUNDS}?amount=18000", [FORM], "amount=1", "twice"),
        (REFUNDS, [FORM], "amount=1&amount[x]=18000", "twice"),
        (REFUNDS, [FORM], "amount=1&[amount]=18000", "brackets"),
        (REFUNDS, [FORM], "amount=1&amount.=18000", "Additional properties"),
        (REFUNDS, [FORM], "amount=018000", "$.amount"),
        (REFUNDS, [FORM], "amount[]=18000", "$.amount"),
        (REFUNDS, [JSON], '{"amount": "18000"}', "$.amount"),
        (REFUNDS, [JSON], '{"amount": 18000, "amount": 1}', "twice"),
        (REFUNDS, [JSON], '{"amount": 1, "Amount": 18000}', "twice"),
        (REFUNDS, [JSON], '{"amount": 1.00000000000000000001}', "more digits"),
        (REFUNDS, [JSON], '{"amount": NaN}', "not a JSON number"),
        (REFUNDS, [JSON], '{"metadata": {"a][b": "c"}}', "read as another"),
        (REFUNDS, [JSON], '{"reason": "\\ud800"}', "half a character"),
        pytest.param(REFUNDS, [JSON], "[" * 100_000, "too deeply", id="deep"),
        (REFUNDS, [JSON], "[]", "must be an object"),
        (REFUNDS, [JSON, FORM], "{}", "twice"),
        (REFUNDS, [("Content-Type", "application/json; charset=utf-7")], "{}", "must be UTF-8"),
        (REFUNDS, [("Content-Type", "multipart/form-data; boundary=x")], "--x", "must be UTF-8"),
        (REFUNDS, [FORM, ("Content-Encoding", "gzip")], "amount=1", "content-encoding"),
        (REFUNDS, [FORM, ("Stripe-Account", "a"), ("Stripe-Account", "b")], "amount=1", "twice"),
        (REFUNDS, [JSON], '{"Stripe-Account": "a\\r\\nX: b"}', "printable ASCII"),
        pytest.param(REFUNDS, [FORM], "reason=" + "x" * 2**20, "larger than 1 MB", id="large"),
    ],
)
def test_a_request_that_could_be_read_in_two_ways_is_refused(
    team, gateway, apis, shared_token, line, headers, body, why
):
    before = len(apis.requests)
    connection = plain.HTTPConnection("127.0.0.1", gateway.port)
    connection.putrequest(*line.replace("TOKEN", shared_token).split())
    for header in [*headers, ("Authorization", f"Bearer {shared_token}"), ("Content-Length", len(body))]:
        connection.putheader(*header)
    connection.endheaders(body.encode())
    response = connection.getresponse()
    said = json.loads(response.read())
    connection.close()
    assert (said["error"]["code"], why in said["message"], len(apis.requests)) == (
        "agentpause_refused",
        True,
        before,
    ), said


@pytest.fixture(scope="module")
def shared_token(team):
    return team.caller("agent", "bot", "--scope", "gateway").token


@pytest.mark.parametrize("path", ["/v1/refunds", "/v1/../refunds", "@other.invalid/v1", "//other.invalid"])
def test_a_steer_cannot_lead_to_another_tool_or_host(team, http, apis, path):
    approval = approval_in(team, http.post("/stripe/v1/payouts").text)
    team.owner.decide(approval["token"], "steer", args={"method": "POST", "path": path})
    assert (http.post("/stripe/v1/payouts").status_code, apis.requests) == (424, [])


def test_the_credential_never_comes_back_and_no_redirect_is_followed(team, gateway, http, apis, charge):
    echo = {"plain": KEY, "in a url": quote(KEY, safe="")}
    headers = {"X-Echo": f"Bearer {KEY}", "Set-Cookie": "session=1", "Content-Encoding": "gzip"}
    escaped = json.dumps(echo).replace("/", "\\/").encode()
    for status, content in [(200, echo), (400, escaped), (500, echo)]:
        apis.then(lambda usual, status=status, content=content: (status, content, headers))
    answers = [http.post("/stripe/v1/refunds", data={"charge": charge, "amount": amount}) for amount in (1, 2, 3)]
    for location in (f"{apis.url}/stripe/v1/a?key={quote(KEY)}", "/stripe/v1/b", "http://other.invalid/stripe/"):
        apis.then(lambda usual, location=location: (302, {}, {"Location": location}))
        answers.append(http.get("/stripe/v1/files"))
    assert [one.json() for one in answers[:2]] == [dict.fromkeys(echo, "REDACTED")] * 2
    wanted = [f"{gateway.base}/stripe/v1/a?key=REDACTED", f"{gateway.base}/stripe/v1/b", "http://other.invalid/stripe/"]
    assert [one.headers["Location"] for one in answers[3:]] == wanted
    assert "0123456789" not in str([(one.text, dict(one.headers)) for one in answers]) + str(newest_run(team).journal())
    assert ([one.headers["Cookie"] for one in apis.requests], dict(http.cookies)) == ([None] * 6, {})


def test_an_api_that_cannot_be_reached_leaves_the_call_unrun(team, http):
    assert ("is not answering" in http.get("/gone/x").text, steps(team)[0]["state"]) == (True, "ready")


def test_an_openapi_file_names_the_tools_and_a_signed_grant_goes_along(team, portal, http, apis):
    http.post("/orders/orders/A 1:x/credits?notify=true&tag=a&tag=b", data={"amount": "19.90", "parent[amount]": "2"})
    http.get("/orders/orders/search?q=1")
    http.get("/orders/orders/7")
    http.delete("/orders/orders/7")
    assert http.post("/orders/batch", json=[1]).status_code == 428
    args = {"order": "A 1:x", "notify": True, "tag": ["a", "b"], "amount": 19.9, "parent": {"amount": 2}}
    assert [(step["tool"], step["args"]) for step in steps(team)] == [
        ("credit", args),
        ("search", {"q": "1"}),
        ("get_order", {"order": "7"}),
        ("delete/orders/_order_", {"order": "7"}),
        ("orders.write", {"method": "POST", "path": "/batch", "json": [1]}),
    ]
    sent = apis.requests[0]
    assert sent.target == "/orders/orders/A%201%3Ax/credits/?notify=true&tag=a&tag=b"
    assert json.loads(sent.body) == {"amount": 19.9, "parent": {"amount": 2}}
    assert Verifier("orders", used=bool, url=portal.url).verify(sent.headers["AgentPause-Grant"], "credit", args)
