import sys
from pathlib import Path

import httpx2
import pytest

from tests.support.api import Run
from tests.support.demo import Demo, running
from tests.support.portal import eventually

pytestmark = pytest.mark.one_database
PROGRAM = Path(sys.executable).with_name("agentpause")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    directory = tmp_path_factory.mktemp("demo")
    real_home = directory / "real"
    unreachable = "postgres://nobody@127.0.0.1:1/real"
    with running(PROGRAM, "demo", directory, AGENTPAUSE_HOME=str(real_home), AGENTPAUSE_DATABASE_URL=unreachable) as up:
        demo = Demo(PROGRAM, *up)
        yield demo
    assert not demo.home.exists()
    assert not real_home.exists()


def test_the_printed_password_is_all_it_takes_to_sign_in(demo):
    with httpx2.Client(base_url=demo.url, timeout=90, follow_redirects=True, trust_env=False) as browser:
        door = browser.get("/").url
        form = {"username": "support-lead", "password": demo.password}
        landing = browser.post(door, data={**form, "csrfmiddlewaretoken": browser.cookies["agentpause_csrf"]})
    assert landing.url.path == "/admin/"


def test_the_three_decisions_pay_180_nothing_and_90(demo):
    paid = []
    for order, decision, amount in [("ORD-3300", "approve", 180), ("ORD-3301", "deny", 0), ("ORD-3302", "steer", 90)]:
        request = demo.next_request()
        assert (request["args"], demo.ledger("refund")) == ({"order": order, "amount": 180}, paid)

        steered = {"args": {"order": order, "amount": amount}} if decision == "steer" else {}
        demo.owner.decide(request["token"], decision, **steered)

        line = f"{order} is completed. Ledger for {order}: ${amount}\n"
        eventually(lambda line=line: line in demo.printed())
        paid += [("refund", {"order": order, "amount": amount})] * bool(amount)
        assert demo.ledger("refund") == paid


def test_the_payout_pauses_between_transfers_takes_an_edit_and_can_be_undone(demo):
    owner = demo.owner
    root = Run(owner, eventually(lambda: owner.get("/runs", agent="payout-bot")["results"])[0]["id"])
    eventually(lambda: demo.ledger("debit"))

    owner.control(root, "pause", grace_seconds=0)
    eventually(lambda: root.status == "paused", 60)
    assert len(demo.ledger("debit")) == len(demo.ledger("credit"))

    children = [Run(owner, child["id"]) for child in owner.get("/runs", parent=root.id)["results"]]
    for child, plan in zip(children, (["Pay Oak Crates $7"], []), strict=True):
        owner.control(child, "edit", plan=plan)
    credits = demo.ledger("credit")
    owner.control(root, "resume")
    eventually(lambda: root.status == "completed", 60)
    assert demo.ledger("credit")[len(credits)] == ("credit", {"account": "Oak Crates", "amount": 7})

    owner.control(children[0], "undo")
    eventually(lambda: children[0].read()["undo_queue"] == [], 60)
    reversals = demo.ledger("reverse_credit", "reverse_debit")
    assert [(tool, args["amount"]) for tool, args in reversals[:2]] == [("reverse_credit", 7), ("reverse_debit", 7)]


def test_the_sleeper_spends_its_budget_sleeps_again_once_extended_and_takes_a_signal(demo):
    owner = demo.owner
    run = Run(owner, eventually(lambda: owner.get("/runs", agent="restock-bot")["results"])[0]["id"])
    while eventually(lambda: (status := run.status) in ("dormant", "paused") and status) == "dormant":
        if dormancy := run.read()["dormancy"]:
            owner.control(run, "wake", key=dormancy["key"])
    assert "budget_spent" in [told["kind"] for told in run.escalations()]

    owner.control(run, "budget", key="one more", count=1)
    owner.control(run, "resume")
    eventually(lambda: run.status == "dormant")
    owner.control(run, "signals", key="reply", name="supplier-replied")
    assert eventually(lambda: run.read()["result"]) == "The supplier replied. Emails sent to them: 3."
    eventually(lambda: any("spent its dormancy budget" in mail.read_text() for mail in demo.home.glob("emails/*")))
