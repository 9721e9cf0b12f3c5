import re
import signal
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path

import httpx2
import pytest

from tests.support.api import Run
from tests.support.demo import Demo, launched, plain_environment, running
from tests.support.portal import eventually, free_port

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


def browser(demo):
    return httpx2.Client(base_url=demo.url, timeout=90, follow_redirects=True, trust_env=False)


@pytest.mark.slow
def test_each_printed_link_signs_its_person_in_and_so_does_the_password(demo):
    with browser(demo) as visitor:
        stale = visitor.get(demo.link("admin").replace(demo.password, "earlier"))
        assert (stale.status_code, "prints new links" in stale.text) == (403, True)
        door = visitor.get("/admin/").url
        assert door.path == "/admin/login/"

        form = {"username": "support-lead", "password": demo.password}
        landing = visitor.post(door, data={**form, "csrfmiddlewaretoken": visitor.cookies["agentpause_csrf"]})
        assert landing.url.path == "/admin/"

        landings = {name: visitor.get(demo.link(name)) for name in ("auditor", "admin", "finance-lead", "support-lead")}
        assert [page.url.path for page in landings.values()] == ["/admin/audit/", "/admin/", "/admin/", "/admin/"]
        assert visitor.get("/admin/audit/").status_code == 403


@pytest.mark.slow
def test_a_real_portal_has_no_such_links(client, db):
    assert client.get("/demo/password/admin").status_code == 404


@pytest.mark.slow
def test_the_history_was_decided_by_people_and_agrees_with_the_ledger(demo):
    decided = [approval for approval in demo.owner.get("/approvals")["results"] if approval["status"] != "pending"]
    assert {approval["status"] for approval in decided} == {"approved", "denied", "steered", "answered"}
    assert {vote["person"] for approval in decided for vote in approval["votes"]} == {"support-lead", "finance-lead"}
    paid = [[args["amount"] for _, args in demo.ledger("refund", order=f"ORD-{n}")] for n in range(3290, 3296)]
    assert paid == [[35], [240], [], [60], [150], []]


@pytest.mark.slow
def test_the_payout_pauses_between_transfers_takes_an_edit_and_can_be_undone(demo):
    owner = demo.owner
    root = Run(owner, eventually(lambda: owner.get("/runs", agent="payout-bot", status="running")["results"])[0]["id"])
    payout = root.read()["key"]

    def legs(*tools):
        return demo.ledger(*tools, payout=payout)

    eventually(lambda: len(legs("debit")) > len(legs("credit")), 60)
    owner.control(root, "pause", grace_seconds=0)
    eventually(lambda: root.status == "paused", 60)
    assert len(legs("debit")) == len(legs("credit"))
    eventually(lambda: re.search(rf"{payout} is paused. Ledger: (\S+) debited, \1 credited", demo.printed()))

    children = [Run(owner, child["id"]) for child in owner.get("/runs", parent=root.id)["results"]]
    for child, plan in zip(children, (["Pay Oak Crates $7"], []), strict=True):
        owner.control(child, "edit", plan=plan)
    assert {child.status for child in children} == {"paused"}
    credits = legs("credit")
    owner.control(root, "resume")
    eventually(lambda: root.status == "completed", 60)
    assert legs("credit") == [*credits, ("credit", {"account": "Oak Crates", "amount": 7, "payout": payout})]

    owner.control(children[0], "undo")
    eventually(lambda: children[0].read()["undo_queue"] == [], 60)
    reversals = legs("reverse_credit", "reverse_debit")
    assert [(tool, args["amount"]) for tool, args in reversals[:2]] == [("reverse_credit", 7), ("reverse_debit", 7)]


@pytest.mark.slow
def test_an_aborted_payout_finishes_its_transfers_and_the_next_one_begins(demo):
    root = demo.run("PAY-2")
    eventually(lambda: demo.ledger("debit", payout="PAY-2"), 60)

    demo.owner.control(root, "abort")

    balanced = r"PAY-2 has stopped in \w+. Ledger: (\S+) debited, \1 credited"
    eventually(lambda: re.search(balanced, demo.printed()), 60)
    eventually(lambda: demo.ledger("debit", payout="PAY-3"), 60)


@pytest.mark.slow
def test_the_refund_pays_180_nothing_or_90_and_comes_round_again(demo):
    for order, decision, amount in [("ORD-3300", "approve", 180), ("ORD-3301", "deny", 0), ("ORD-3302", "steer", 90)]:
        request = demo.request(order)
        assert (request["args"], demo.ledger("refund", order=order)) == ({"order": order, "amount": 180}, [])

        steered = {"args": {"order": order, "amount": amount}} if decision == "steer" else {}
        demo.owner.decide(request["token"], decision, **steered)

        demo.wait_for_line(f"{order} is completed. Ledger: ${amount} refunded")
        assert demo.ledger("refund", order=order) == [("refund", {"order": order, "amount": amount})] * bool(amount)


@pytest.mark.slow
def test_a_refund_steered_to_nonsense_fails_and_pays_nothing(demo):
    order = demo.owner.get("/runs", agent="refund-bot")["results"][0]
    key = f"ORD-{int(order['key'][4:]) + bool(order['ended_at'])}"
    demo.owner.decide(demo.request(key)["token"], "steer", args={"order": key, "amount": -5})

    demo.wait_for_line(f"{key} is completed. Ledger: $0 refunded")
    assert demo.run(key).steps()[f"{key}:refund"]["state"] == "failed"


@pytest.mark.slow
def test_the_parcel_goes_where_the_answer_says(demo):
    request = demo.request("PKG-510")
    office = request["question"]["schema"]["properties"]["address"]["enum"][1]
    assert demo.ledger("ship", parcel="PKG-510") == []

    demo.owner.decide(request["token"], "answer", answer={"address": office, "express": True})

    demo.wait_for_line(f"PKG-510 is completed. Ledger: a parcel to {office!r}")
    assert demo.ledger("ship", parcel="PKG-510") == [("ship", {"parcel": "PKG-510", "to": office, "express": True})]


@pytest.mark.slow
def test_the_coding_agent_is_held_twice_and_only_the_approved_vouchers_go(demo):
    def held(key, count=1):
        def pending():
            found = demo.owner.get("/approvals", status="pending", run=demo.run(key).id)["results"]
            return len(found) == count and found

        return [{**request, "approval": request["token"]} for request in eventually(pending)]

    for rule in ("pipelines", "pushing"):
        [request] = held("BUG-412")
        assert request["rules"] == [rule]
        demo.owner.decide(request, "approve")
    demo.wait_for_line("BUG-412 is completed. Ledger: a push")
    for number, request in enumerate(held("INC-57", 12)):
        demo.owner.decide(request, "deny" if number < 2 else "approve")
    demo.wait_for_line("INC-57 is completed. Ledger: 10 vouchers")


@pytest.mark.slow
def test_the_write_off_needs_both_approvers(demo):
    token = demo.request("INV-2040")["token"]
    assert demo.owner.decide(token, "approve")["status"] == "pending"
    assert demo.ledger("write_off", invoice="INV-2040") == []

    demo.person("finance-lead").decide(token, "approve")
    demo.wait_for_line("INV-2040 is completed. Ledger: $4,200 written off")


@pytest.mark.slow
def test_a_charge_whose_process_died_is_unknown_and_is_made_once_when_settled_from_the_ledger(demo):
    for invoice, charged, outcome in [("INV-7001", 49, "done"), ("INV-7002", 0, "not_run")]:
        run = demo.run(invoice)
        demo.wait_for_line(f"{invoice} crashed before it could report. Ledger: ${charged} charged")
        assert [told["kind"] for told in eventually(run.escalations)] == ["unknown_outcome"]
        assert "step.reported" not in run.types()

        demo.owner.control(run, "settle", key="charge", attempt=run.steps()["charge"]["attempt"], outcome=outcome)

        demo.wait_for_line(f"{invoice} is completed. Ledger: $49 charged")
        assert len(demo.ledger("charge", invoice=invoice)) == 1


@pytest.mark.slow
def test_the_sleeper_spends_its_budget_unaided_sleeps_again_once_extended_and_takes_a_signal(demo):
    owner, run = demo.owner, demo.run("PO-81")
    demo.wait_for_line("PO-81 is paused. Ledger: 3 emails to the supplier")
    assert "budget_spent" in [told["kind"] for told in run.escalations()]

    owner.control(run, "budget", key="one more", count=1)
    owner.control(run, "resume")
    eventually(lambda: run.status == "dormant")
    owner.control(run, "signals", key="reply", name="supplier-replied")
    assert eventually(lambda: run.read()["result"]) == "The supplier replied. Emails sent to them: 3."
    eventually(lambda: any("spent its dormancy budget" in mail.read_text() for mail in demo.home.glob("emails/*")))


@pytest.mark.slow
def test_a_sleeper_resumed_with_no_more_budget_gives_up(demo):
    run = demo.run("PO-82")
    eventually(lambda: run.status == "paused", 90)

    demo.owner.control(run, "resume")

    assert eventually(lambda: run.read()["result"]).startswith("Gave up on the supplier.")


@pytest.mark.slow
def test_the_worker_has_verified_a_log_that_holds_the_history(demo):
    history = sum(demo.run(f"ORD-{number}").read()["seq"] for number in range(3290, 3299))
    with browser(demo) as visitor:
        visitor.get(demo.link("auditor"))

        def verified():
            found = re.search(r">passed<.*?([\d,]+) sealed entries", visitor.get("/admin/audit/").text, re.DOTALL)
            return int(found[1].replace(",", "")) if found else 0

        eventually(lambda: verified() > history, 60)


@pytest.mark.slow
def test_no_scene_has_more_than_one_run_open(demo):
    runs = demo.owner.get("/runs", limit=500)["results"]
    still_open = Counter(run["task"] for run in runs if not run["ended_at"] and not run["parent"])
    assert set(still_open.values()) == {1}


@pytest.mark.slow
def test_stopped_at_any_stage_it_leaves_nothing_behind_and_starts_again_on_the_same_port(tmp_path):
    homes, port = tmp_path / "homes", free_port()
    homes.mkdir()
    for stage, stop in [("Setting up", signal.SIGHUP), ("Playing", signal.SIGINT), ("is waiting", signal.SIGHUP)]:
        with launched(PROGRAM, "demo", tmp_path, port, stage, TMPDIR=str(homes)) as (process, _):
            assert list(homes.iterdir())
            process.send_signal(stop)
            process.wait(60)
        assert list(homes.iterdir()) == []


@pytest.mark.slow
def test_a_taken_port_is_met_with_advice(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        arguments, env = [PROGRAM, "demo", "--port", str(port)], plain_environment(TMPDIR=str(tmp_path))
        ended = subprocess.run(arguments, env=env, capture_output=True, text=True)
    assert (ended.returncode, list(tmp_path.iterdir())) == (1, [])
    assert f"Port {port} is taken, or cannot be used. Try `make demo PORT=" in ended.stderr
