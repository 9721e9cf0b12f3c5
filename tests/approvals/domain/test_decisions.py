import pytest

from tests.support.team import LARGE_REFUND, REFUND


@pytest.fixture
def two_needed_over_5000(team):
    approvers = [team.name("owner"), team.name("outsider")]
    huge = {**LARGE_REFUND, "name": "huge", "when": "args.amount > 5000", "approvers": approvers, "quorum": 2}
    team.set_rules(LARGE_REFUND, huge, {"name": "absurd", "when": "args.amount > 99999", "then": "deny"})


@pytest.mark.parametrize(
    ("rules", "default", "amount", "verdict"),
    [
        ([], "deny", 1, "denied"),
        ([], "ask", 1, "wait"),
        ([("allow", "args.amount < 50")], "deny", 1, "go"),
        ([("allow", "true"), ("ask", "true")], "allow", 1, "wait"),
        ([("ask", "true"), ("deny", "true")], "allow", 1, "denied"),
        ([("ask", "args.amount > 100")], "allow", "180", "wait"),
        ([("deny", "args.missing > 100")], "allow", 1, "denied"),
        ([("allow", "args.amount < 50")], "deny", "1", "wait"),
        ([("ask", "args.amount")], "allow", 0, "wait"),
        ([("ask", "args.amount > 100")], "allow", 100.01, "wait"),
        ([("ask", "args.amount > 100")], "allow", 99.99, "go"),
        ([("ask", "args.amount > 100")], "allow", 10**400, "wait"),
    ],
)
def test_every_matching_rule_applies_and_doubt_never_allows(team, run, rules, default, amount, verdict):
    team.set_rules(*({"name": then, "then": then, "when": when} for then, when in rules), default=default)
    assert run.ask("refund", {"amount": amount})["verdict"] == verdict


def test_the_verdict_says_why_a_rule_could_not_be_evaluated(run):
    assert run.ask("refund", {"sum": 5})["matches"][0]["error"] == "the field 'amount' is missing"


def test_an_agent_with_no_policy_asks_and_one_with_no_tools_is_denied(team):
    team.configure(policy=None)
    assert team.agent.open().ask("email")["rules"] == ["default"]
    team.configure(tools=None)
    assert team.agent.open().ask("email")["verdict"] == "denied"


def test_a_loosened_policy_releases_nothing_that_is_pending(team, run):
    held = run.ask("refund", REFUND)
    team.set_rules()
    assert run.ask("refund", REFUND)["approval"] == held["approval"]


def test_a_tightened_policy_withdraws_a_pending_approval(team, run):
    held = run.ask("refund", REFUND)
    run.release(held["seq"])
    team.set_rules(default="deny")
    assert team.agent.claim()["id"] == run.id
    assert run.ask("refund", REFUND)["verdict"] == "denied"
    assert team.owner.decide(held, "approve", 409)["approval_status"] == "withdrawn"


@pytest.mark.parametrize(
    ("decision", "more"),
    [("approve", {}), ("deny", {}), ("steer", {"args": {"amount": 90}}), ("steer", {"instruction": "No"})],
)
def test_only_the_same_decision_by_the_same_person_may_be_sent_again(team, run, decision, more):
    held = run.ask("refund", REFUND)
    first = team.owner.decide(held, decision, **more)
    assert team.owner.decide(held, decision, **more) == first
    team.backup.decide(held, decision, 409, **more)
    team.owner.decide(held, "steer", 409, args={"amount": 91})


def test_a_steer_with_only_an_instruction_denies_and_carries_it(team, run):
    team.owner.decide(run.ask("refund", REFUND), "steer", instruction="Offer a voucher")
    verdict = run.ask("refund", REFUND)
    assert (verdict["verdict"], verdict["by"], verdict["instruction"]) == ("denied", "person", "Offer a voucher")


@pytest.mark.usefixtures("two_needed_over_5000")
class TestQuorum:
    def test_each_rule_needs_its_quorum_and_a_person_counts_once(self, team, run):
        held = run.ask("refund", {"amount": 6000})
        team.backup.decide(held, "approve")
        team.owner.decide(held, "approve")
        assert len(team.owner.decide(held, "approve")["votes"]) == 2
        assert run.ask("refund", {"amount": 6000})["verdict"] == "wait"
        assert team.outsider.decide(held, "approve")["status"] == "approved"
        assert run.ask("refund", {"amount": 6000})["verdict"] == "go"

    def test_a_steer_upwards_opens_a_new_approval_with_the_steering_vote(self, team, run):
        held = run.ask("refund", REFUND)
        assert team.owner.decide(held, "steer", args={"amount": 6000})["args"] == REFUND

        second = team.owner.get(f"/approvals/{run.ask('refund', REFUND)['approval']}")
        assert (second["args"], [vote["person"] for vote in second["votes"]]) == ({"amount": 6000}, [team.owner.name])
        team.outsider.decide(second["token"], "approve")
        assert run.ask("refund", {"amount": 6000})["args"] == {"amount": 6000}

    def test_a_steer_voids_earlier_votes(self, team, run):
        held = run.ask("refund", {"amount": 6000})
        team.outsider.decide(held, "approve")
        team.owner.decide(held, "steer", args={"amount": 7000})
        assert run.ask("refund", {"amount": 6000})["verdict"] == "wait"

    def test_a_steer_into_a_denial_changes_nothing(self, team, run):
        held = run.ask("refund", REFUND)
        assert team.owner.decide(held, "steer", 422, args={"amount": 100_000})["code"] == "denied_by_policy"
        assert run.ask("refund", REFUND) == held


def test_a_steer_below_the_threshold_still_needs_its_authors_standing(team, run):
    team.backup.decide(run.ask("refund", REFUND), "steer", args={"amount": 90})
    team.configure(backups=[])
    assert run.ask("refund", REFUND)["verdict"] == "wait"


def test_an_approver_whom_the_rule_no_longer_names_cannot_steer_round_it(team, run):
    team.set_rules({**LARGE_REFUND, "approvers": [team.name("backup")]})
    held = run.ask("refund", REFUND)
    team.set_rules({**LARGE_REFUND, "approvers": [team.name("outsider")]})
    team.backup.decide(held, "steer", args={"amount": 90})
    team.outsider.decide(run.ask("refund", REFUND), "approve")


def test_nobody_votes_on_what_was_requested_for_them(team):
    held = team.caller("agent", "bot", "--for", team.name("owner")).open().child(team.agent).ask("refund", REFUND)
    assert "on your behalf" in team.owner.decide(held, "approve", 403)["detail"]
    team.backup.decide(held, "approve")


def test_an_unanswered_approval_climbs_the_ladder_and_expires(team, clock):
    team.configure(escalation={"after": "15m", "expire": "1h"})
    run = team.agent.open()
    held = run.ask("refund", REFUND)
    told = []
    for who in ("owner", "backup", "admin"):
        clock(15 * 60)
        told.append(team.name(who))
        assert [escalation["recipients"] for escalation in run.escalations()] == [told]

    clock(15 * 60)
    assert team.owner.decide(held, "approve", 409)["approval_status"] == "expired"
    assert (run.ask("refund", REFUND)["by"], run.escalations()) == ("system", [])
    [expiry] = [entry for entry in run.journal() if entry["type"] == "approval.expired"]
    assert expiry["actor"]["kind"] == "system"


def test_an_approval_left_unused_past_its_expiry_asks_again(team, run, clock):
    held = run.ask("refund", REFUND)
    team.owner.decide(held, "approve")
    clock(24 * 3600)
    assert run.ask("refund", REFUND)["approval"] != held["approval"]


def test_an_acknowledged_escalation_is_not_raised_again(team, run):
    run.report("deploy", run.ask("deploy"), "unknown")
    [told] = run.escalations()
    team.auditor.post(f"/escalations/{told['id']}/acknowledge", 403, reason="Seen")
    team.owner.post(f"/escalations/{told['id']}/acknowledge", reason="Asking the bank")
    run.ask("email")
    assert (run.escalations(), len(run.escalations("acknowledged"))) == ([], 1)
