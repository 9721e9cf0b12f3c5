"""The manual's shell snippets, typed into a real shell, and what it says that a real portal gives."""

import csv
import io
import json
import re
import subprocess

import pytest
import yaml

from tests.approvals.signin.kit import read_settings
from tests.support.api import Caller
from tests.support.manual import fill, sample, snippet
from tests.support.portal import eventually
from tests.support.receivers import http_receiver
from tests.support.team import REFUND

pytestmark = [pytest.mark.one_database, pytest.mark.slow]


@pytest.mark.needs("curl")
def test_the_curl_example_holds_a_refund_until_it_is_approved(portal, terminal, bot, lead):
    command = terminal.command(snippet("reference/api.md", "post() {"))
    env = {**terminal.env, "AGENTPAUSE_URL": portal.url, "AGENTPAUSE_TOKEN": bot.token}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as shell:
        [pending] = eventually(lambda: lead.get("/approvals", status="pending")["results"])
        lead.decide(pending["token"], "approve")
        assert "Make the refund here" in shell.stdout.read()
    assert (shell.returncode, lead.get(f"/runs/{pending['run']}/steps")["results"][0]["state"]) == (0, "done")
    assert json.loads(subprocess.check_output(command, env=env))["verdict"] == "done"
    assert lead.get(f"/runs/{pending['run']}")["status"] == "completed"


def test_tokens_are_made_listed_rotated_and_revoked(portal, terminal, bot):
    old = bot.get("/token")["id"]
    printed = terminal.run(fill(snippet("operators/configuration.md", "token rotate"), {" ID": f" {old}"}))
    made = [Caller(portal.send, "", token).get("/token") for token in re.findall(r"^ap_\S{30,}$", printed, re.M)]
    assert [(token["agent"] or token["person"], token["scope"]) for token in made] == [
        ("refund-bot", "full"),
        ("support-lead", "read"),
        ("refund-bot", "full"),
    ]
    bot.get("/token", 401)


def test_an_invitation_opens_a_page(portal, terminal):
    link = re.search(r"http://\S+?(/admin/\S+)", terminal.run(snippet("operators/sign-in.md", "agentpause invite")))
    assert "support-lead" in portal.send("GET", link[1], follow_redirects=True).text


def test_the_variables_for_single_sign_on_are_read(terminal):
    before = set(terminal.env)
    terminal.run(snippet("operators/sign-in.md", "AGENTPAUSE_OIDC_ISSUER"))
    exported = [name for name in terminal.env.keys() - before if name.startswith("AGENTPAUSE_")]
    read = read_settings(**{name.removeprefix("AGENTPAUSE_"): terminal.env[name] for name in exported})
    assert (read["AGENTPAUSE_PASSWORDS"], read["AGENTPAUSE_OIDC"].client_id) == (False, "agentpause")


def test_a_draft_policy_is_tried_on_past_steps(terminal, bot):
    bot.open().ask("refund", {"order": "ORD-1", "amount": 20})
    policy = {**yaml.safe_load(snippet("approvers/policy.md", "name: split refund")), "default": "deny"}
    draft = {"name": "refund-bot", "owner": "support-lead", "tools": ["refund"], "policy": policy}
    (terminal.directory / "team.yaml").write_text(json.dumps({"agents": [draft]}))
    assert re.search(r"[1-9]\d* of \d+ steps", terminal.run(snippet("approvers/policy.md", "policy test")))


def test_the_report_lists_an_action(terminal, bot):
    run = bot.open()
    run.act([], "lookup_order")
    span = {"2026-01-01": "2020-01-01", "2026-03-31": "2100-01-01"}
    terminal.run(fill(snippet("auditors/auditing.md", "audit report"), span))
    rows = csv.DictReader(io.StringIO((terminal.directory / "refunds.csv").read_text("utf-8-sig")))
    assert [row["outcome"] for row in rows if row["run"] == run.id] == ["done"]


def test_an_auditor_verifies_an_export_and_is_told_of_a_changed_entry(terminal, bot):
    terminal.run(snippet("auditors/evidence.md", "audit key >"))
    run = bot.open()
    for count in range(31):
        run.post("memos", key=f"memo-{count}", value=count)
    export, verify = snippet("auditors/evidence.md", "audit export >").splitlines()
    terminal.run(f"{export}\n{verify}")

    lines = (terminal.directory / "log.jsonl").read_text().splitlines(keepends=True)
    lines[30] = lines[30].replace("salt", "pepper", 1)
    (terminal.directory / "log.jsonl").write_text("".join(lines))
    assert terminal.run(f"! {verify} 2>&1") == sample("auditors/evidence.md", "FAILED")


def test_a_backup_restores_into_a_new_home(terminal):
    terminal.run(snippet("operators/backup.md", "agentpause backup portal.backup"))
    assert "name: refund-bot" in terminal.run("AGENTPAUSE_HOME=new-home agentpause config")


def test_a_run_is_erased(terminal, bot):
    run = bot.open()
    run.post("finish", outcome="completed")
    printed = terminal.run(fill(snippet("auditors/erasure.md", "audit erase"), {"RUN": run.id}))
    assert re.findall(r"^(Would|Erased)", printed, re.M) == ["Would", "Erased"]
    bot.get(f"/runs/{run.id}", 404)


def test_a_legal_hold_is_placed_listed_and_lifted(terminal):
    place, show, lift = snippet("auditors/erasure.md", "audit hold").splitlines()
    assert terminal.run(place).startswith("Placed")
    hold = re.search(r"^[0-9a-f]{8}", terminal.run(show), re.M)[0]
    assert terminal.run(fill(lift, {" ID ": f" {hold} "})).startswith("Lifted")


def test_the_portal_is_set_up_for_the_adapters_examples(portal, terminal):
    terminal.run(snippet("agents/frameworks.md", "agentpause apply"))
    agent = Caller(portal.send, "refund-bot", terminal.env["AGENTPAUSE_TOKEN"])
    assert (terminal.env["AGENTPAUSE_URL"], agent.get("/token")["agent"]) == (portal.url, "refund-bot")


def test_a_line_of_the_log_has_the_samples_members(portal, bot):
    shown = json.loads(sample("operators/monitoring.md", '"logger"'))
    headers = {"Authorization": f"Bearer {bot.token}", "X-Request-ID": shown["request_id"]}
    portal.send(shown["method"], shown["route"], headers=headers)
    [line] = eventually(lambda: [line for line in portal.log.splitlines() if shown["request_id"] in line])
    assert json.loads(line).keys() == shown.keys()


def test_a_webhook_has_the_samples_members(portal, bot):
    shown = json.loads(sample("operators/notifications.md", '"approval.requested"'))
    with http_receiver() as receiver:
        agent = {"name": bot.name, "owner": "support-lead", "tools": ["*"], "notify": [receiver.destination]}
        portal.apply(json.dumps({"agents": [agent]}))
        run = bot.open()
        run.ask("refund", REFUND)
        [sent] = eventually(receiver.verified)
    run.post("abort", reason="It was only to be told of")
    assert (sent.keys(), sent["type"], sent["data"].keys()) == (shown.keys(), shown["type"], shown["data"].keys())
