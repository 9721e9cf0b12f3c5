"""Stripe's own SDK through the gateway, judged by the money that moved."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
import stripe

from tests.integrations.gateway.apis import KEY
from tests.integrations.gateway.kit import approval_in, newest_run, refusal, steps
from tests.integrations.mcp.kit import Server
from tests.support.api import Caller
from tests.support.manual import Terminal, fill, is_taken_from, snippet
from tests.support.portal import ROOT, eventually, together


def test_an_agent_with_no_agentpause_code_is_steered_killed_and_paused(portal, apis, charge, token, tmp_path):
    """The manual's example. The operator and the agent each have an environment of their own."""
    assert is_taken_from(
        snippet("agents/http-gateway.md", "mapping: stripe\n    headers:\n"), "examples/http-gateway/gateway.yaml"
    )
    assert "import agentpause" not in (ROOT / "examples/http-gateway/refund.py").read_text()
    operator, config = Terminal(portal, tmp_path), tmp_path / "gateway.yaml"
    (tmp_path / "stripe.key").write_text(f"{KEY}\n")
    *setting_up, start = snippet("agents/http-gateway.md", "agentpause apply").splitlines()
    operator.run("\n".join(setting_up))
    start = fill(start, {"examples/http-gateway/gateway.yaml": str(config)})
    gateway = Server(operator.command(f"exec {start}"), operator.env)
    ours = {"https://api.stripe.com": f"{apis.url}/stripe", "8100": str(gateway.port)}
    config.write_text(fill((ROOT / "examples/http-gateway/gateway.yaml").read_text(), ours))
    *exports, ask = fill(snippet("agents/http-gateway.md", "refund.py"), {"8100": str(gateway.port)}).splitlines()
    operator.run("\n".join(exports))
    env = {name: operator.env[name] for name in ("PATH", "STRIPE_API_KEY", "STRIPE_API_BASE")}
    lead = Caller(portal.send, "support-lead", portal.command("token", "create", "--person", "support-lead").strip())

    def agent(cents="18000"):
        command = fill(ask, {"ch_3300": charge, "18000": cents}).split()
        return subprocess.Popen(command, env=env, cwd=ROOT, stdout=subprocess.PIPE, text=True)

    def until_it_speaks(process):
        with process:
            said = process.stdout.readline()
            process.kill()
        return said

    with gateway:
        held = until_it_speaks(agent())
        [approval] = [one for one in lead.get("/approvals", status="pending")["results"] if one["token"] in held]
        assert (approval["tool"], approval["args"]) == ("refund", {"charge": charge, "amount": 18000})
        lead.decide(approval["token"], "steer", args={"charge": charge, "amount": 9000})

        # It is killed again at the worst moment: the money has moved, and it has not heard.
        killed, doomed = threading.Event(), agent()
        apis.then(lambda usual: (usual(), killed.wait(60))[0])
        eventually(lambda: apis.refunded(charge))
        doomed.kill()
        doomed.communicate()
        killed.set()
        eventually(lambda: lead.get(f"/runs/{approval['run']}/steps")["results"][0]["state"] == "done")
        assert (agent().communicate()[0], apis.refunded(charge)) == ("Refunded 9000 cents\n", [9000])

        lead.post("/agents/stripe-bot/pause", reason="Looking into it")
        assert ("is paused" in until_it_speaks(agent("500")), len(apis.requests)) == (True, 1)

    as_agent = {"Authorization": f"Bearer {env['STRIPE_API_KEY']}"}
    direct = httpx2.post(f"{apis.url}/stripe/v1/refunds", data={"charge": charge}, headers=as_agent)
    at_portal = portal.send("GET", f"/api/v1/runs/{approval['run']}", headers=as_agent)
    assert (direct.status_code, at_portal.status_code, KEY in str(env), apis.refunded(charge)) == (
        401,
        401,
        False,
        [9000],
    )


def test_an_allowed_refund_moves_each_time_that_it_is_made(team, sdk, apis, charge, token):
    asked = {
        "charge": charge,
        "amount": 500,
        "metadata": {"order": "7 & 8"},
        "expand": ["charge"],
        "reverse_transfer": True,
    }
    assert len({sdk.refunds.create(asked).id for _ in range(2)}) == 2
    assert ([step["args"] for step in steps(team)], apis.refunded(charge)) == ([asked] * 2, [500, 500])
    sent = apis.requests[0]
    assert b"metadata%5Border%5D=7+%26+8&expand%5B0%5D=charge&reverse_transfer=true" in sent.body
    assert (sent.headers["Stripe-Version"], token in str(sent.headers)) == (stripe.api_version, False)


def test_the_other_shipped_routes(team, sdk, apis):
    sdk.refunds.update("re_1", {"metadata": ""})
    sdk.refunds.cancel("re_1")
    sdk.refunds.retrieve("re_1", options={"stripe_account": "acct_1"})
    sdk.refunds.list({"created": {"gt": 5}, "limit": 3})
    sdk.customers.list({"expand": ["data.tax"]})
    assert [(step["tool"], step["args"]) for step in steps(team)] == [
        ("update_refund", {"refund": "re_1", "metadata": ""}),
        ("cancel_refund", {"refund": "re_1"}),
        ("get_refund", {"refund": "re_1", "Stripe-Account": "acct_1"}),
        ("list_refunds", {"created": {"gt": 5}, "limit": 3}),
        ("stripe.read", {"method": "GET", "path": "/v1/customers", "query": {"expand[0]": "data.tax"}}),
    ]
    assert apis.requests[2].headers["Stripe-Account"] == "acct_1"


def test_a_held_refund_is_one_approval_and_its_steer_is_told(team, sdk, apis, charge):
    first, again = (refusal(sdk.refunds.create, {"charge": charge, "amount": 18000}) for _ in range(2))
    assert (first.http_status, first.error.code, str(first)) == (428, "agentpause_held", str(again))
    team.owner.decide(approval_in(team, first)["token"], "steer", args={"charge": charge, "amount": 9000})
    refund = sdk.refunds.create({"charge": charge, "amount": 18000})
    assert (refund.amount, "make up the difference" in str(refund), apis.refunded(charge)) == (9000, True, [9000])
    assert approval_in(team, refusal(sdk.refunds.create, {"charge": charge, "amount": 18000}))["status"] == "pending"


def test_a_denial_and_a_steer_that_does_not_fit_send_nothing(team, sdk, apis, charge):
    for amount, decision, status, words in [
        (18000, {"decision": "deny"}, 403, "A person denied it"),
        (18001, {"decision": "steer", "args": {"charge": charge, "amount": "90"}}, 424, "not sent as granted"),
    ]:
        asked = {"charge": charge, "amount": amount}
        team.owner.decide(approval_in(team, refusal(sdk.refunds.create, asked))["token"], **decision)
        error = refusal(sdk.refunds.create, asked)
        assert (error.http_status, words in str(error), apis.requests) == (status, True, [])


def test_a_decision_during_the_wait_lets_the_call_through_at_a_port_of_its_own(team, gateway, token, apis, charge):
    sdk = stripe.StripeClient(token, base_addresses={"api": gateway.patient}).v1
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(sdk.refunds.create, {"charge": charge, "amount": 18000})
        [approval] = eventually(
            lambda: [a for a in team.owner.get("/approvals")["results"] if charge in str(a["args"])]
        )
        team.owner.decide(approval["token"], "approve")
        assert (call.result().amount, apis.refunded(charge)) == (18000, [18000])


def test_twins_move_once_and_twin_reads_are_each_read(sdk, apis, charge):
    arrived = threading.Event()
    apis.then(lambda usual: (arrived.wait(1), usual())[1])
    refunds = together(*[lambda: sdk.refunds.create({"charge": charge, "amount": 5})] * 3)
    assert (sum("did not run again" in str(one) for one in refunds), apis.refunded(charge)) == (2, [5])
    assert [page.data[0].charge for page in together(*[sdk.refunds.list] * 3)] == [charge] * 3
    assert len(apis.requests) == 4


def test_the_callers_own_key_still_makes_a_retry_safe_after_a_restart(team, gateway, sdk, apis, charge):
    def refund(key):
        return sdk.refunds.create({"charge": charge, "amount": 5}, {"idempotency_key": key}).id

    assert refund("a") == refund("a") != refund("b")
    eventually(lambda: len(team.agent.get(f"/runs/{newest_run(team).id}/memos")["results"]) == 4)
    gateway.kill()
    gateway.start()
    assert (refund("a") != refund("c"), apis.refunded(charge)) == (True, [5, 5, 5])


@pytest.mark.parametrize("trouble", ["dropped", "500", "slow"])
def test_an_unknown_refund_is_sent_again_only_under_the_same_key(team, sdk, apis, charge, trouble):
    late = threading.Event()
    endings = {"dropped": lambda: None, "500": lambda: (500, {}, {}), "slow": lambda: late.wait(60) and None}
    apis.then(lambda usual: (usual(), endings[trouble]())[1])
    error = refusal(sdk.refunds.create, {"charge": charge, "amount": 5})
    late.set()
    assert ("Nobody knows" in str(error), steps(team)[0]["state"], len(apis.requests)) == (True, "unknown", 1)
    assert (sdk.refunds.create({"charge": charge, "amount": 5}).amount, apis.refunded(charge)) == (5, [5])
    assert len({request.headers["Idempotency-Key"] for request in apis.requests}) == 1


def test_an_error_of_the_api_is_its_own_and_had_no_effect(team, sdk, apis, charge):
    error = refusal(sdk.refunds.create, {"charge": "nothing", "amount": 5})
    assert (type(error), error.user_message, steps(team)[0]["state"]) == (
        stripe.InvalidRequestError,
        "No such charge",
        "failed",
    )


def test_an_approval_outlasts_a_rate_limit_and_a_bad_credential(team, sdk, apis, charge):
    asked = {"charge": charge, "amount": 18000}
    team.owner.decide(approval_in(team, refusal(sdk.refunds.create, asked))["token"], "approve")
    apis.then(lambda usual: (429, {"error": {"message": "Slow down"}}, {}))
    apis.then(lambda usual: (401, {"error": {"message": f"Invalid API Key: ****{KEY[-4:]}"}}, {}))
    assert type(refusal(sdk.refunds.create, asked)) is stripe.RateLimitError
    said = str(refusal(sdk.refunds.create, asked))
    assert ("the gateway's credentials" in said, KEY[-4:] in said) == (True, False)
    assert (sdk.refunds.create(asked).amount, apis.refunded(charge)) == (18000, [18000])


def test_a_pause_an_edit_and_an_abort_stop_reads_too(team, sdk, apis):
    sdk.refunds.list()
    team.owner.control(run := newest_run(team), "pause")
    assert "is paused" in str(refusal(sdk.refunds.list))
    team.owner.control(run, "resume")
    sdk.refunds.list()
    team.owner.control(run, "pause")
    team.owner.control(run, "edit", seq=run.read()["seq"], instruction="Offer a voucher first")
    team.owner.control(run, "resume")
    assert "Offer a voucher first" in str(refusal(sdk.refunds.list))
    sdk.refunds.list()
    team.owner.control(run, "abort")
    assert ("takes no more calls" in str(refusal(sdk.refunds.list)), len(apis.requests)) == (True, 3)


def test_a_held_read_takes_up_its_approval_once(team, gateway, apis, token):
    other = team.caller("agent", "other", "--scope", "gateway").token
    sdk = stripe.StripeClient(other, base_addresses={"api": f"{gateway.base}/stripe"}).v1
    first, again = (approval_in(team, refusal(sdk.refunds.list))["token"] for _ in range(2))
    team.owner.decide(first, "approve")
    assert (first, sdk.refunds.list().object, len(apis.requests)) == (again, "list", 1)
    assert approval_in(team, refusal(sdk.refunds.list))["token"] != first


def test_a_completed_run_has_a_successor_that_keeps_the_notes(team, sdk, apis, charge):
    sdk.refunds.create({"charge": charge, "amount": 5})
    first = newest_run(team)
    eventually(lambda: steps(team)[0]["state"] == "done")
    eventually(lambda: len(team.agent.get(f"/runs/{first.id}/memos")["results"]) == 2)
    first.post("finish", outcome="completed")
    sdk.refunds.create({"charge": charge, "amount": 5})
    assert (newest_run(team).id != first.id, apis.refunded(charge)) == (True, [5, 5])
    eventually(lambda: len(team.agent.get(f"/runs/{newest_run(team).id}/memos")["results"]) == 2)


def test_with_the_portal_down_or_the_token_revoked_nothing_is_sent(portal, proxy, sdk, apis, token):
    sdk.refunds.list()
    proxy.down = True
    try:
        assert "held, not run" in str(refusal(sdk.refunds.list))
    finally:
        proxy.down = False
    portal.command("token", "revoke", token)
    assert (type(refusal(sdk.refunds.list)), len(apis.requests)) == (stripe.AuthenticationError, 1)


def test_an_unmapped_write_asks_and_is_never_sent_twice(team, sdk, apis):
    asked = {"amount": 1, "currency": "usd"}
    approval = approval_in(team, refusal(sdk.payouts.create, asked))
    shown = {"method": "POST", "path": "/v1/payouts", "form": {"amount": "1", "currency": "usd"}}
    assert (approval["tool"], approval["args"]) == ("stripe.write", shown)
    team.owner.decide(approval["token"], "approve")
    apis.then(lambda usual: None)
    assert all("Nobody knows" in str(refusal(sdk.payouts.create, asked)) for _ in range(2))
    [step] = steps(team)
    team.owner.control(
        newest_run(team), "settle", key=step["key"], attempt=step["attempt"], outcome="done", result={"id": "po_1"}
    )
    assert (sdk.payouts.create(asked).id, [one.body for one in apis.requests]) == ("po_1", [b"amount=1&currency=usd"])
