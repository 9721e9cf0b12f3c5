"""The approval gate through the API. Effects are counted in a ledger outside the portal."""

import pytest

from tests.support.team import REFUND


def refund(run, ledger, **more):
    return run.act(ledger, "refund", REFUND, key="ORD-3300:refund", once="agent", **more)


def paid(ledger):
    return [args["amount"] for tool, args in ledger if tool == "refund"]


@pytest.mark.parametrize(
    ("decision", "more", "verdict", "amounts"),
    [
        ("approve", {}, "done", [180]),
        ("deny", {}, "denied", []),
        ("steer", {"args": {**REFUND, "amount": 90}, "instruction": "Half only"}, "done", [90]),
    ],
)
def test_a_held_refund_pays_what_was_decided_once(team, ledger, decision, more, verdict, amounts):
    def replay(run):
        run.act(ledger, "lookup_order", {"order": "ORD-3300"})
        return refund(run, ledger)

    run = team.agent.open("ticket-4711")
    held = replay(run)
    assert (held["verdict"], held["rules"], run.status, paid(ledger)) == ("wait", ["large refund"], "waiting", [])

    team.owner.decide(held, decision, **more)
    replay(team.agent.open("ticket-4711"))
    for _ in range(3):
        again = replay(team.agent.open("ticket-4711"))
        assert (again["verdict"], again["instruction"]) == (verdict, more.get("instruction"))
        assert again.get("args", REFUND) == more.get("args", REFUND)
    run.post("finish", outcome="completed")

    assert refund(team.agent.open("a fresh run"), ledger)["verdict"] == verdict
    assert paid(ledger) == amounts
    assert [tool for tool, _ in ledger].count("lookup_order") == 1


def test_a_question_is_answered_by_the_same_mechanism(team):
    run = team.agent.open()
    question = {"prompt": "Refund or replace?", "schema": {"enum": ["refund", "replace"]}}

    def ask():
        return run.post("steps", key="which", attempt="a1", question=question)

    held = ask()
    assert team.owner.get(f"/approvals/{held['approval']}")["question"] == question
    assert team.owner.decide(held, "answer", 422, answer="both")["errors"][0]["field"] == "answer"
    team.owner.decide(held, "approve", 422)
    assert ask()["verdict"] == "wait"

    assert team.owner.decide(held, "answer", answer="replace")["status"] == "answered"
    assert (ask()["verdict"], ask()["result"]) == ("done", "replace")


def test_one_email_survives_three_review_rounds_with_restarts(team, ledger):
    def from_the_top():
        run = team.agent.open("draft")
        run.act(ledger, "email.send", {"to": "customer"})
        for round_ in range(3):
            verdict = run.act(ledger, "review", {"round": round_}, key=f"review-{round_}", ask=True)
            if verdict["verdict"] == "wait":
                return verdict
        return None

    rounds = 0
    while held := from_the_top():
        team.owner.decide(held, "approve")
        rounds += 1
    assert rounds == 3
    assert [tool for tool, _ in ledger] == ["email.send", "review", "review", "review"]


def test_a_crash_before_the_report_is_unknown_and_never_granted_again(team, clock):
    run = team.agent.open()
    team.owner.decide(run.ask("refund", REFUND), "approve")
    granted = run.ask("refund", REFUND, lease_seconds=30)
    assert run.ask("refund", REFUND)["verdict"] == "busy"

    clock(31)
    assert run.ask("refund", REFUND)["verdict"] == "unknown"
    assert run.ask("refund", REFUND, attempt=granted["attempt"])["verdict"] == "unknown"
    assert run.ask("refund", REFUND, retry_safe=True, retry=granted["attempt"])["verdict"] == "unknown"
    [told] = run.escalations()
    assert (told["kind"], told["recipients"]) == ("unknown_outcome", [team.owner.name])

    team.owner.control(run, "settle", key="refund", attempt=granted["attempt"], outcome="done", result="re_1")
    assert run.ask("refund", REFUND)["result"] == "re_1"
    assert run.escalations() == []


def test_a_retry_safe_step_is_granted_again_under_the_same_key_and_approval(team, clock):
    run = team.agent.open()
    team.owner.decide(run.ask("refund", REFUND, retry_safe=True), "approve")
    first = run.ask("refund", REFUND, lease_seconds=30)
    clock(31)
    second = run.ask("refund", REFUND)
    assert (second["verdict"], second["idempotency_key"]) == ("go", first["idempotency_key"])
    assert run.types().count("approval.requested") == 1


def test_parallel_calls_decided_in_reverse_each_get_their_own_answer(team, ledger):
    run = team.agent.open()
    calls = {key: {"order": key, "amount": 200} for key in "abc"}
    held = {key: run.ask("refund", args, key=key) for key, args in calls.items()}

    team.owner.decide(held["c"], "approve")
    team.owner.decide(held["b"], "deny")
    team.owner.decide(held["a"], "steer", args={"order": "a", "amount": 150})

    verdicts = [run.act(ledger, "refund", args, key=key)["verdict"] for key, args in calls.items()]
    assert verdicts == ["go", "denied", "go"]
    assert [args for _, args in ledger] == [{"order": "a", "amount": 150}, {"order": "c", "amount": 200}]


def test_a_stale_token_cannot_affect_the_next_approval(team):
    run = team.agent.open()
    first = run.ask("refund", REFUND, key="first")
    team.backup.decide(first, "deny")
    second = run.ask("refund", {**REFUND, "order": "ORD-2"}, key="second")

    refused = team.owner.decide(first, "approve", 409)
    assert refused["decided_by"] == team.backup.name
    assert team.backup.name in refused["detail"]
    assert team.owner.get(f"/approvals/{second['approval']}")["status"] == "pending"
