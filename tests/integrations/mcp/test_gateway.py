"""What the gateway lets through, judged by the upstream's ledger."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentpause_client.gateway.cli import main
from tests.integrations.mcp.kit import (
    GATEWAY,
    OVER_STDIO,
    UPSTREAM,
    Ledger,
    Server,
    Wire,
    decide,
    gateway_token,
    pending,
    text,
)
from tests.support import mcp_tasks
from tests.support.api import Caller, Run, fresh
from tests.support.portal import eventually, together
from tests.support.processes import is_running


def newest_run(team):
    return Run(team.agent, team.owner.get("/runs", limit=1)["results"][0]["id"])


def states(run):
    return [step["state"] for step in run.steps().values()]


def test_an_allowed_call_runs_each_time_that_it_is_made(team, wire, ledger, order):
    assert [wire.refund(order, 5)["structuredContent"] for _ in range(2)] == [{"amount": 5}] * 2
    assert (ledger.paid(order), states(newest_run(team))) == ([5, 5], ["done", "done"])
    assert wire.ask("tools/call", name="no_such_tool")["code"] == -32602


@pytest.mark.parametrize("tasks", [False, True])
def test_identical_calls_in_parallel_pay_once_on_one_approval(team, wire, ledger, order, tasks):
    held = together(*[lambda: wire.refund(order, tasks=tasks)] * 4)
    decide(team, order, "approve")
    results = [wire.result(task) for task in held] if tasks else together(*[lambda: wire.refund(order)] * 4)
    firsts = [result for result in results if not result["isError"] and "did not run again" not in text(result)]
    assert (ledger.paid(order), len(firsts)) == ([180], 1)


def test_an_approval_serves_only_its_own_token_and_arguments(team, gateway, wire, ledger, order):
    task = wire.refund(order, tasks=True)
    other = Wire(gateway.url, gateway_token(team))
    assert other.get(task)["code"] == other.ask("tasks/cancel", taskId=task["taskId"])["code"] == -32602
    wire.ask("tasks/cancel", taskId=task["taskId"])
    decide(team, order, "approve")
    assert all("held, not run" in text(result) for result in (other.refund(order), wire.refund(order, 181)))
    assert (wire.get(task)["status"], ledger.paid(order)) == ("cancelled", [])
    assert (wire.refund(order)["isError"], ledger.paid(order)) == (False, [180])


def test_a_task_runs_unpolled_and_its_replies_fit_the_published_schema(team, wire, ledger, order):
    task, unwanted = wire.refund(order, tasks=True), wire.refund(fresh(), tasks=True)
    replies = [
        ("CreateTaskResult", task),
        ("GetTaskResult", wire.get(task)),
        ("UpdateTaskResult", wire.ask("tasks/update", taskId=task["taskId"], inputResponses={})),
        ("CancelTaskResult", wire.ask("tasks/cancel", taskId=unwanted["taskId"])),
        ("GetTaskResult", wire.get(unwanted)),
    ]
    assert wire.ask("tasks/get", tasks=False, taskId=task["taskId"])["code"] == -32021
    assert (
        wire.post("tasks/get", headers={"Mcp-Name": "other"}, taskId=task["taskId"]).json()["error"]["code"] == -32020
    )
    decide(team, order, "approve")
    eventually(lambda: ledger.paid(order))
    wire.ask("tasks/cancel", taskId=task["taskId"])
    assert (wire.result(task), ledger.paid(order)) == (wire.result(task), [180])
    assert wire.refund(order, tasks=True)["status"] == "working"
    mcp_tasks.require_valid([*replies, ("GetTaskResult", wire.get(task))])


def test_a_pause_holds_calls_until_the_resume(team, wire, ledger, order):
    wire.refund(order, 1)
    team.owner.control(run := newest_run(team), "pause")
    task = wire.refund(order, 2, tasks=True)
    assert "paused" in task["statusMessage"]
    assert ("paused" in text(wire.refund(order, 3)), run.status, ledger.paid(order)) == (True, "paused", [1])
    team.owner.control(run, "resume")
    assert (wire.result(task)["isError"], ledger.paid(order)) == (False, [1, 2])


def test_the_model_hears_of_an_edit_before_anything_more_runs(team, wire, ledger, order):
    wire.refund(order, 1)
    team.owner.control(run := newest_run(team), "pause")
    wire.refund(order, 2)
    team.owner.control(run, "edit", seq=run.read()["seq"], instruction="Offer a voucher first")
    team.owner.control(run, "resume")
    assert ("Offer a voucher first" in text(wire.refund(order, 2)), ledger.paid(order)) == (True, [1])
    assert not wire.refund(order, 2)["isError"]


def test_a_completed_run_has_a_successor(team, wire, ledger, order):
    wire.refund(order, 1)
    (run := newest_run(team)).post("finish", outcome="completed")
    assert run.read()["idle_seconds"] == 24 * 3600
    assert (wire.refund(order, 1)["isError"], ledger.paid(order)) == (False, [1, 1])
    assert newest_run(team).id != run.id


def test_with_the_portal_down_nothing_runs(team, gateway, proxy, wire, ledger, order):
    task, stranger = wire.refund(order, tasks=True), Wire(gateway.url, gateway_token(team))
    proxy.down = True
    try:
        decide(team, order, "approve")
        assert all("held, not run" in text(wire.refund(order, 5, tasks=tasks)) for tasks in (False, True))
        assert (wire.get(task)["status"], stranger.post("tools/list").status_code) == ("working", 503)
        assert ledger.paid(order) == []
    finally:
        proxy.down = False
    assert (wire.result(task)["isError"], ledger.paid(order)) == (False, [180])


def test_a_result_outlasts_an_outage_and_a_long_call_keeps_its_lease(team, proxy, wire, ledger, order):
    team.configure(limits={"lease": 3})
    with ThreadPoolExecutor(1) as pool:
        try:
            call = pool.submit(wire.refund, order, 5, then="linger")
            eventually(lambda: ledger.paid(order))
            run = newest_run(team)
            eventually(lambda: sum("renewed" in kind for kind in run.types()) >= 2)
            proxy.down = True
            ledger.let_finish(order)
            assert call.result()["structuredContent"] == {"amount": 5}
        finally:
            ledger.let_finish(order)
            proxy.down = False
            team.configure(limits={})
    eventually(lambda: states(run) == ["done"])


def test_a_tool_error_spends_the_grant_and_only_a_rejection_had_no_effect(team, wire, ledger, order):
    assert wire.refund(order, 5, then="raise")["isError"]
    refused = text(wire.refund(order, 6, then="sign in"))
    assert all(words in refused for words in ("had no effect. Failed: Sign in first", "shop.example/sign-in"))
    assert "had no effect" in text(wire.ask("tools/call", False, name="look_up"))
    assert (states(newest_run(team)), ledger.paid(order)) == (["done", "failed", "failed"], [5])


@pytest.mark.parametrize("code", ["-32602", "-32601"])
def test_an_error_that_can_follow_the_effect_is_unknown(wire, ledger, order, code):
    assert all("Nobody knows whether" in text(wire.refund(order, 5, then=code)) for _ in range(2))
    assert ledger.paid(order) == [5]


def test_a_denied_call_that_is_made_again_is_not_put_to_the_person_again(team, wire, order):
    wire.refund(order)
    decide(team, order, "deny")
    assert (["denied it" in text(wire.refund(order)) for _ in range(3)], pending(team, order)) == ([True] * 3, [])


def test_a_lost_connection_is_unknown_until_a_person_settles_it(team, wire, ledger, order):
    for _ in range(2):
        assert "Nobody knows whether" in text(wire.refund(order, 5, then="crash"))
    [step] = (run := newest_run(team)).steps().values()
    assert (step["state"], ledger.paid(order)) == ("unknown", [5])
    team.owner.control(run, "settle", key=step["key"], attempt=step["attempt"], outcome="done", result="re_1")
    settled = text(wire.refund(order, 5, then="crash"))
    assert ("re_1" in settled, "took effect" in settled, ledger.paid(order)) == (True, True, [5])


@pytest.mark.needs("ps")
def test_an_upstream_that_died_while_idle_is_started_again(wire, ledger, order):
    def pid():
        seen = wire.ask("tools/call", False, name="surroundings")
        return json.loads(text(seen))["pid"]

    os.kill(first := pid(), signal.SIGTERM)
    eventually(lambda: not is_running(first))
    assert (wire.refund(order, 5)["isError"], ledger.paid(order), pid() != first) == (False, [5], True)


def test_a_caller_cannot_report_for_the_gateway_or_open_its_runs(team, portal, wire, token, order):
    wire.refund(order, 1)
    caller, run = Caller(portal.send, team.agent.name, token), newest_run(team)
    [step] = run.steps().values()
    caller.post(f"/runs/{run.id}/results", 401, key=step["key"], attempt=step["attempt"], outcome="not_run")
    caller.post(f"/runs/{run.id}/finish", 401, outcome="completed")
    caller.post("/runs", 401, key=run.read()["key"].replace("conversation", "conversation-2"), intent="x")


def test_a_token_for_a_person_gets_in_only_where_that_person_cannot_vote(team, gateway, ledger, order):
    refused = Wire(gateway.url, gateway_token(team, "--for", team.owner.name)).post("tools/list")
    assert (refused.status_code, "--for" in refused.text) == (403, True)
    Wire(gateway.url, gateway_token(team, "--for", team.backup.name)).refund(order)
    [approval] = pending(team, order)
    team.backup.post(f"/approvals/{approval['token']}/decision", 403, decision="approve", reason="It is mine")


def test_revoking_a_token_stops_its_requests_and_its_held_task(team, gateway, portal, wire, token, ledger, order):
    wire.refund(order, tasks=True)
    run, other = newest_run(team), Wire(gateway.url, gateway_token(team))
    portal.command("token", "revoke", token)
    decide(team, order, "approve")
    assert wire.post("tools/list").status_code == 401
    # A task that is approved later has had all the time that the first would need.
    later = other.refund(second := fresh(), tasks=True)
    decide(team, second, "approve")
    assert not other.result(later)["isError"]
    assert (ledger.paid(order), states(run)) == ([], ["ready"])


def test_a_token_that_is_revoked_just_after_its_check_sends_nothing(team, portal, wire, token, ledger, order):
    wire.refund(order, 1)
    with ThreadPoolExecutor(1) as pool:
        with ledger.slow_listing() as is_stuck:
            call = pool.submit(wire.refund, order, 2)
            eventually(is_stuck)
            portal.command("token", "revoke", token)
        assert ("does not accept the token" in text(call.result()), ledger.paid(order)) == (True, [1])


def test_a_call_that_was_sent_is_reported_though_its_token_is_revoked(team, portal, wire, token, ledger, order):
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(wire.refund, order, 5, then="linger")
        eventually(lambda: ledger.paid(order))
        portal.command("token", "revoke", token)
        ledger.let_finish(order)
        assert (call.result()["isError"], states(newest_run(team))) == (False, ["done"])


@pytest.mark.parametrize("scope", ["gateway", "read"])
def test_a_gateway_does_not_start_without_a_full_token(team, portal, monkeypatch, scope):
    monkeypatch.setenv("AGENTPAUSE_URL", portal.url)
    monkeypatch.setenv("AGENTPAUSE_TOKEN", team.caller("agent", "bot", "--scope", scope).token)
    with pytest.raises(SystemExit, match="must be an agent's valid token of the scope `full`"):
        main(["--port", "0", "--", "/no/such/command"])


def test_arguments_that_do_not_fit_are_neither_proposed_nor_sent(team, wire, ledger, order):
    wire.refund(order, 1)
    for amount in ("5", True, None):
        said = text(wire.refund(order, amount))
        assert all(words in said for words in ("did not run", "$.amount", "Correct the arguments"))
    assert states(run := newest_run(team)) == ["done"]
    wire.refund(order)
    decide(team, order, "steer", amount="90")
    assert "It was not sent" in text(wire.refund(order))
    assert (states(run), ledger.paid(order)) == (["done", "failed"], [1])


@pytest.mark.parametrize(("act", "said"), [("abort", "takes no more calls"), ("pause", "is paused")])
def test_a_stop_while_the_upstream_is_slow_to_answer_holds(team, wire, ledger, order, act, said):
    wire.refund(order, 1)
    with ThreadPoolExecutor(1) as pool:
        with ledger.slow_listing() as is_stuck:
            call = pool.submit(wire.refund, order, 2)
            eventually(is_stuck)
            team.owner.control(newest_run(team), act)
        assert (said in text(call.result()), ledger.paid(order)) == (True, [1])


def test_only_gateway_tokens_of_its_own_agent_get_in(team, gateway, wire):
    team.subagent()
    strangers = [team.agent, team.owner, team.caller("agent", "helper", "--scope", "gateway")]
    for caller in (*strangers, team.caller("agent", "bot", "--scope", "read")):
        refused = Wire(gateway.url, caller.token).post("tools/list")
        assert (refused.status_code, f"--agent {team.agent.name} --scope gateway" in refused.text) == (403, True)
    changes = [{"Authorization": ""}, {"Authorization": "Bearer made-up"}, {"Origin": "https://other.example"}]
    statuses = [
        wire.post("tools/list", headers=more).status_code for more in [*changes, {"Origin": "https://app.example"}]
    ]
    assert statuses == [401, 401, 403, 200]


def test_in_front_of_an_http_server(team, portal, token, ledger, order):
    """One story, because each start of a gateway takes seconds."""
    upstream = Server([*UPSTREAM, "PORT"], {"LEDGER": str(ledger.path)})
    flags = ["--url", upstream.url, "--header", "Authorization=SHOP_AUTH", "--ask-destructive", "--timeout", "3"]
    command = [GATEWAY, "--port", "PORT", "--wait", "0", *flags]
    env = {"AGENTPAUSE_URL": portal.url, "AGENTPAUSE_TOKEN": team.agent.token, "SHOP_AUTH": "Bearer shop-key"}
    with upstream, Server(command, env) as gateway:
        wire = Wire(gateway.url, token)
        seen = text(wire.ask("tools/call", name="surroundings"))
        assert (json.loads(seen)["backwards"][::-1], token in seen, "shop-key" in seen) == (
            "Bearer shop-key",
            False,
            False,
        )
        assert team.agent.token not in seen
        assert json.loads(seen)["meta"]["agentpause/idempotencyKey"]

        # Policy allows this much, but the tool does not say that it is harmless. The approval outlasts the upstream.
        task = wire.refund(order, 5, tasks=True)
        upstream.kill()
        decide(team, order, "approve")
        eventually(lambda: "server that has this tool is not answering" in wire.get(task)["statusMessage"])
        upstream.start()
        assert (wire.result(task)["isError"], ledger.paid(order)) == (False, [5])

        wire.refund(slow := fresh(), 5, then="linger")
        decide(team, slow, "approve")
        assert "Nobody knows whether" in text(wire.refund(slow, 5, then="linger"))
        ledger.let_finish(slow)

        doomed = wire.refund(order, 6, tasks=True)
        team.owner.control(run := newest_run(team), "abort")
        gateway.kill()
        gateway.start()
        for result in (wire.result(doomed), wire.ask("tools/call", name="surroundings")):
            assert (result["isError"], "takes no more calls" in text(result)) == (True, True)
        assert (newest_run(team).id, ledger.paid(order), pending(team, order)) == (run.id, [5], [])

        gateway.kill()
        gateway.start("--conversation", "second", "--timeout", "300")
        # Another session takes calls again. Told to stop, the gateway first reports the call that is under way.
        wire.refund(order, 8, tasks=True, then="linger")
        decide(team, order, "approve")
        eventually(lambda: ledger.paid(order) == [5, 8])
        gateway.process.terminate()
        eventually(lambda: not gateway.is_listening())
        ledger.let_finish(order)
        assert gateway.process.wait(60) == 0
        assert states(newest_run(team)) == ["done"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("", "Give the upstream server"),
        ("--url shop.example", "--url must start with"),
        ("--origin https://app.example -- shop", "--origin goes with --port"),
        ("--wait nan -- shop", "not a number of seconds"),
        ("--env UNSET_VARIABLE -- shop", "UNSET_VARIABLE is not set"),
        ("--env KEY=s3cret -- shop", "takes a variable's name"),
        ("--env AGENTPAUSE_TOKEN -- shop", "must not go upstream"),
        ("--url https://shop.invalid --header Authorization:s3cret", "--header takes"),
        ("--url https://shop.invalid --header Authorization=AGENTPAUSE_TOKEN", "must not go upstream"),
        ("-- /no/such/command", "did not start"),
    ],
)
def test_mistakes_on_the_command_line_are_named(monkeypatch, capsys, arguments, complaint):
    monkeypatch.setenv("AGENTPAUSE_URL", "https://portal.invalid")
    monkeypatch.setenv("AGENTPAUSE_TOKEN", "s3cret")
    with pytest.raises(SystemExit) as stopped:
        main(arguments.split())
    said = f"{capsys.readouterr().err} {stopped.value}"
    assert (complaint in said, "s3cret" in said) == (True, False)


@pytest.mark.parametrize(
    ("address", "complaint"),
    [
        ("", "is missing"),
        ("portal.invalid", "does not start with"),
        ("http://portal.invalid/api/v1", "must not end in"),
    ],
)
def test_an_address_that_the_client_would_refuse_stops_the_gateway_at_once(monkeypatch, capsys, address, complaint):
    monkeypatch.setenv("AGENTPAUSE_URL", address)
    monkeypatch.setenv("AGENTPAUSE_TOKEN", "s3cret")
    with pytest.raises(SystemExit):
        main(["--", "/no/such/command"])
    assert f"AGENTPAUSE_URL {complaint}" in capsys.readouterr().err


@pytest.mark.parametrize("stage", ["held", "sent"])
def test_a_call_sent_again_after_the_upstream_gained_a_default_is_the_same_call(team, portal, tmp_path, order, stage):
    ledger, own = Ledger(tmp_path), team.caller("agent", "bot").token
    env = {"AGENTPAUSE_URL": portal.url, "AGENTPAUSE_TOKEN": own, "LEDGER": str(ledger.path)}
    command, token = [GATEWAY, "--port", "PORT", "--wait", "0", *OVER_STDIO], gateway_token(team)
    with Server(command, env) as before:
        task = Wire(before.url, token).refund(order, tasks=stage == "sent")
        decide(team, order, "approve")
        if "taskId" in task:  # which is sent, though its caller never hears so
            eventually(lambda: ledger.paid(order))
    ledger.path.with_name("deployed").touch()
    with Server(command, env) as after:
        assert not Wire(after.url, token).refund(order).get("isError")
    assert (ledger.paid(order), pending(team, order)) == ([180], [])
