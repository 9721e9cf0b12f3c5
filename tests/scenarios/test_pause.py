"""Pausing a tree of runs through the API."""

import pytest

from tests.support.team import LARGE_REFUND, REFUND

TRANSFER = {"name": "transfer", "tools": ["debit", "credit"], "reason": "Money in flight", "max_seconds": 60}


def test_pausing_the_root_stops_every_descendant_and_names_who_has_not_stopped(team, ledger):
    root = team.agent.open()
    child = root.child(team.subagent())
    grandchild = child.child()
    working = grandchild.ask("search")

    paused = team.owner.control(root, "pause")
    assert (paused["status"], set(paused["unacknowledged"])) == ("pausing", {root.id, child.id, grandchild.id})

    newcomer = child.child()
    assert {run.act(ledger, "email")["verdict"] for run in (root, child, grandchild, newcomer)} == {"paused"}
    assert (root.status, root.read()["unacknowledged"]) == ("pausing", [grandchild.id])

    grandchild.report("search", working)
    assert [run.status for run in (root, child, grandchild, newcomer)] == ["paused"] * 4
    assert (root.read()["unacknowledged"], ledger) == ([], [])

    team.owner.control(root, "resume")
    assert {run.act(ledger, "email")["verdict"] for run in (root, child, grandchild, newcomer)} == {"go"}


def test_a_grandchilds_approval_reaches_the_roots_owner_and_resumes_that_grandchild(team, ledger):
    helper = team.subagent()
    grandchild = team.agent.open().child(helper).child(task="refund")
    held = grandchild.act(ledger, "refund", REFUND)
    grandchild.release()
    assert helper.claim(tasks=["refund"]) is None

    [pending] = team.owner.get("/approvals", status="pending")["results"]
    team.owner.decide(pending["token"], "approve")

    assert (pending["token"], helper.claim(tasks=["refund"])["id"]) == (held["approval"], grandchild.id)
    grandchild.act(ledger, "refund", REFUND)
    assert ledger == [("refund", REFUND)]


def test_a_pause_between_debit_and_credit_lets_only_the_credit_go(team, ledger):
    run = team.agent.open(prohibited_interruptions=[TRANSFER])
    run.act(ledger, "debit")
    team.owner.control(run, "pause", grace_seconds=0)

    assert run.act(ledger, "debit", key="second debit")["verdict"] == "paused"
    assert run.status == "pausing"
    assert run.act(ledger, "credit")["verdict"] == "go"
    assert run.status == "paused"
    assert run.act(ledger, "credit", key="second credit")["verdict"] == "paused"
    assert ([tool for tool, _ in ledger], run.escalations()) == (["debit", "credit"], [])


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        (lambda team: team.set_rules({**LARGE_REFUND, "then": "deny"}), "denied"),
        (lambda team: team.set_rules({**LARGE_REFUND, "quorum": 2}), "wait"),
        (lambda team: team.set_rules({**LARGE_REFUND, "approvers": [team.name("backup")]}), "wait"),
        (lambda team: team.set_rules(LARGE_REFUND, {**LARGE_REFUND, "name": "unseen"}), "wait"),
        (lambda team: team.configure(tools=["lookup_order"]), "denied"),
        (lambda team: team.set_person("owner", active=False), "wait"),
    ],
    ids=["deny rule", "higher quorum", "other approver", "new rule", "tool removed", "approver deactivated"],
)
def test_an_approval_does_not_outlive_the_authority_behind_it(team, change, verdict):
    run = team.agent.open()
    held = run.ask("refund", REFUND)
    team.owner.decide(held, "approve")
    change(team)
    after = run.ask("refund", REFUND)
    assert after["verdict"] == verdict
    assert after.get("approval") != held["approval"]


def test_widening_an_agents_tools_gives_an_open_run_nothing(team):
    team.configure(tools=["lookup_order"])
    run = team.agent.open()
    team.configure(tools=["lookup_order", "deploy"])
    assert run.ask("deploy")["verdict"] == "denied"
    assert run.child().ask("deploy")["verdict"] == "denied"
    assert team.agent.open().ask("deploy")["verdict"] == "go"


def test_undo_after_an_abort_runs_once_each_newest_first(team, ledger):
    run = team.agent.open(task="trip")
    run.act(ledger, "book_flight", undo={"tool": "cancel_flight", "args": {"id": 1}})
    run.act(ledger, "email")
    run.act(ledger, "book_hotel", undo={"tool": "cancel_hotel", "args": {"id": 3}})
    team.owner.control(run, "abort")
    ledger.clear()

    assert team.owner.control(run, "undo")["undo_queue"] == ["undo:book_hotel", "undo:book_flight"]
    assert team.agent.claim(tasks=["trip"])["id"] == run.id
    assert run.act(ledger, "cancel_flight", {"id": 1}, key="undo:book_flight")["verdict"] == "busy"
    for _ in range(2):
        run.act(ledger, "cancel_hotel", {"id": 3}, key="undo:book_hotel")
        run.act(ledger, "cancel_flight", {"id": 1}, key="undo:book_flight")
        team.owner.control(run, "undo")

    assert [tool for tool, _ in ledger] == ["cancel_hotel", "cancel_flight"]
    assert run.ask("book_hotel")["undone"] is True
    assert [(told["kind"], told["subject"]) for told in run.escalations()] == [("not_undone", "email")]
    assert run.act(ledger, "book_car")["verdict"] == "ended"
    assert team.agent.claim(tasks=["trip"]) is None
