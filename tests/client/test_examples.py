"""The programs in examples/, run as docs/agents/client.md says, and the manual's own snippets."""

import json
import signal

import pytest

from tests.client.kit import pending
from tests.support.api import Caller, Run
from tests.support.manual import snippets
from tests.support.portal import ROOT, eventually

pytestmark = pytest.mark.one_database

EXAMPLES = ROOT / "examples"


def caller(portal, kind, name):
    return Caller(portal.send, name, portal.command("token", "create", f"--{kind}", name).strip())


@pytest.mark.slow
def test_the_refund_pauses_in_one_process_and_is_paid_once_by_others(portal, spawn, tmp_path):
    portal.apply((EXAMPLES / "refund/portal.yaml").read_text())
    bot, lead = caller(portal, "agent", "refund-bot"), caller(portal, "person", "support-lead")

    def support(*arguments):
        return spawn(EXAMPLES / "refund/support.py", *arguments, AGENTPAUSE_URL=portal.url, AGENTPAUSE_TOKEN=bot.token)

    def output(*arguments):
        return support(*arguments).communicate()[0].strip()

    def money():
        entries = map(json.loads, (tmp_path / "ledger.jsonl").read_text().splitlines())
        return [(entry["effect"], entry["amount"]) for entry in entries if "amount" in entry]

    said = output("start")
    [approval] = pending(lead)
    assert (said, money()) == (f"Waiting for approval {approval['token']}", [])

    lead.decide(approval["token"], "steer", args={"order": "ORD-3300", "amount": 90})
    for arguments in (["resume"], ["resume"], ["start", "--key", "ticket-4712"]):
        assert output(*arguments) == "Refunded $90 instead of $180"
    assert money() == [("refund", 90)]

    output("start", "--key", "ticket-4713", "--ticket", "ORD-3301 never came")
    [approval] = pending(lead)
    worker, run = support("work"), Run(bot, approval["run"])
    lead.decide(approval["token"], "approve")
    eventually(lambda: run.status == "completed")
    lead.control(run, "undo")
    eventually(lambda: not run.read()["undo_queue"])
    worker.send_signal(signal.SIGTERM)
    assert (worker.wait(60), money()) == (0, [("refund", 90), ("refund", 240), ("reversal", 240)])


@pytest.mark.slow
def test_the_payroll_pays_the_small_wages_while_the_large_one_waits(portal, spawn):
    portal.apply((EXAMPLES / "transfer/portal.yaml").read_text())
    lead = caller(portal, "person", "finance-lead")
    payroll = spawn(
        EXAMPLES / "transfer/payroll.py",
        AGENTPAUSE_URL=portal.url,
        AGENTPAUSE_TOKEN=caller(portal, "agent", "payroll-bot").token,
        TELLER_TOKEN=caller(portal, "agent", "teller-bot").token,
        BANK_KEY="for the test",
    )
    small = {payroll.stdout.readline().strip() for _ in range(4)}
    assert small == {"debit payroll 900", "credit baker 900", "debit payroll 700", "credit driver 700"}
    lead.decide(pending(lead)[0]["token"], "approve")
    assert payroll.stdout.read().splitlines() == ["debit payroll 2500", "credit manager 2500", "Paid $4100"]


@pytest.mark.slow
def test_the_restocker_wakes_with_no_memory_and_does_nothing_until_its_credential_works(portal, spawn):
    portal.apply((EXAMPLES / "restock/portal.yaml").read_text())
    bot, buyer = caller(portal, "agent", "restock-bot"), caller(portal, "person", "buyer")

    def restock(*arguments, mail_key="for the test"):
        env = {"AGENTPAUSE_URL": portal.url, "AGENTPAUSE_TOKEN": bot.token, "MAIL_KEY": mail_key}
        return spawn(EXAMPLES / "restock/restock.py", *arguments, **env).communicate()[0].splitlines()

    asked, asleep = restock("start")
    run = Run(bot, asleep.removeprefix("Asleep: "))
    assert (asked, run.status) == ("To supplier: When can you deliver toner?", "dormant")
    restock("reply", run.id)

    [said] = restock("start", mail_key="")
    assert "no longer work: mail" in said
    told = {(escalation["kind"], *escalation["recipients"]) for escalation in run.escalations()}
    assert told == {("credentials_failed", "buyer"), ("obligation", "shop-floor")}
    buyer.control(run, "resume")
    assert restock("start") == ["To customer: Your toner will arrive on Friday.", "Kept: Tell the customer"]
    assert (run.status, run.read()["obligations"]) == ("completed", [])


def test_the_manuals_snippets_come_from_the_examples_or_run(portal, live_team, spawn):
    sources = [path.read_text() for path in EXAMPLES.glob("*/*.py")]
    own = [code for code in snippets("agents/client.md", "python") if not any(code in source for source in sources)]
    program = spawn("-c", "\n".join(own), AGENTPAUSE_URL=portal.url, AGENTPAUSE_TOKEN=live_team.agent.token)

    live_team.owner.decide(pending(live_team.owner)[0]["token"], "answer", answer="eu")
    assert (program.stdout.read(), program.wait(60)) == ("v2 is live in eu\n", 0)
