"""Rules that want a passkey or an authenticator code with the vote."""

from dataclasses import replace

import pytest
from django.core.management import CommandError

from approvals.access import Caller
from approvals.commands.decisions import Decide
from approvals.domain.refusals import Refusal
from tests.approvals.admin.visitor import Visitor
from tests.approvals.signin.kit import DAY, NEW, Key, enrol, follow, journalled, sign_in
from tests.support import operator
from tests.support.team import LARGE_REFUND, REFUND

pytestmark = [pytest.mark.one_database, pytest.mark.usefixtures("named_host")]
STEP_UP = {**LARGE_REFUND, "step_up": True}
HUGE = {**STEP_UP, "name": "huge refund", "when": "args.amount > 1000"}


def hold(team, *rules, args=REFUND):
    team.set_rules(*rules)
    run = team.agent.open()
    return run, run.ask("refund", args)


def decide(team, who, held, proof="totp", via=None, **fields):
    caller = replace(Caller.person(team.name(who)), proof=proof, via=via)
    return Decide.execute(caller, held["approval"], {"decision": "approve", "reason": "Checked", **fields}).record


def proofs_in(run):
    return [entry["data"]["proof"] for entry in run.journal() if "proof" in entry["data"]]


@pytest.fixture
def equipped(owner, visitor, clock):
    """Someone who has had a passkey and an app for a day."""
    key, (phone, codes) = Key(visitor), enrol(visitor)
    clock(DAY)
    return sign_in(owner).send(code=phone.code()).visitor, key, phone, codes


def test_no_token_chat_group_or_grant_stands_in_and_anyone_can_deny(team):
    team.grant()
    run, held = hold(team, STEP_UP)
    assert held["verdict"] == "wait"
    for decision, more in (("approve", {}), ("steer", {"args": REFUND}), ("steer", {"args": {"amount": 1}})):
        assert team.owner.decide(held, decision, 409, **more)["code"] == "step_up_required"
    team.owner.decide(held, "approve", 422, proof="passkey")
    for via, proof, said in (("slack", None, "needs your passkey"), ("group", "totp", "approved alone")):
        with pytest.raises(Refusal, match=said):
            decide(team, "owner", held, proof, via)
    team.grant("backup")
    assert run.ask("refund", REFUND)["verdict"] == "wait"
    assert team.owner.decide(held, "deny")["status"] == "denied"


def test_a_vote_from_before_the_rule_wanted_proof_does_not_pass_the_gate(team):
    run, held = hold(team, {**LARGE_REFUND, "quorum": 2})
    team.owner.decide(held, "approve")
    team.set_rules({**STEP_UP, "quorum": 2})
    team.backup.decide(held, "approve", 409)
    assert decide(team, "backup", held).status == "approved"
    again = run.ask("refund", REFUND)
    assert (again["verdict"], again["approval"] != held["approval"]) == ("wait", True)
    assert [decide(team, who, again).status for who in ("owner", "backup")] == ["pending", "approved"]
    assert run.ask("refund", REFUND)["verdict"] == "go"


def test_a_request_keeps_wanting_proof_when_the_rule_is_loosened(team):
    _, held = hold(team, STEP_UP)
    team.set_rules(LARGE_REFUND)
    team.owner.decide(held, "approve", 409)
    team.owner.decide(held, "steer", 409, args=REFUND)


def test_a_steer_into_a_step_up_rule_needs_proof_and_keeps_it_as_a_vote(team):
    run, held = hold(team, LARGE_REFUND, {**HUGE, "quorum": 2})
    team.owner.decide(held, "steer", 409, args={"amount": 5000})
    decide(team, "owner", held, "passkey", decision="steer", args={"amount": 5000})
    votes = decide(team, "backup", run.ask("refund", REFUND)).votes
    assert [vote.proof for vote in votes] == proofs_in(run) == ["passkey", "totp"]
    assert run.ask("refund", REFUND)["args"] == {"amount": 5000}


def test_a_vote_under_another_rule_needs_no_proof_and_counts_only_there(team):
    run, held = hold(team, {**STEP_UP, "approvers": ["group:finance"]}, {**LARGE_REFUND, "name": "owners"})
    team.owner.decide(held, "steer", 409, args={"amount": 1})
    team.owner.decide(held, "approve")
    team.set_person("owner", groups=["finance"])
    assert team.backup.decide(held, "approve")["status"] == "pending"
    assert decide(team, "owner", held).status == "approved"
    assert run.ask("refund", REFUND)["verdict"] == "go"


def test_only_a_rule_that_asks_can_want_it(team):
    with pytest.raises(CommandError, match="Only a rule that asks"):
        team.set_rules({**STEP_UP, "then": "allow"})


@pytest.mark.slow
def test_the_page_takes_an_apps_code_once_and_no_recovery_code(team, equipped):
    visitor, _, phone, codes = equipped
    run, held = hold(team, STEP_UP)
    page, code = visitor.request(held), phone.code(30)
    for typed, said in (("", "needs your passkey or a code"), (codes[0], "will not do"), (phone.code(300), "is wrong")):
        assert said in page.send("approve", reason="Checked", code=typed).text
    assert "Pick a reason" in page.send("approve", code=code).text
    page.send("approve", reason="Checked", code=f" {code[:3]} {code[3:]}")
    assert (proofs_in(run), run.ask("refund", REFUND)["verdict"]) == (["totp"], "go")
    assert "with an authenticator code" in visitor.run(run).text
    assert "has been used" in visitor.request(hold(team, STEP_UP)[1]).send("approve", reason="Too", code=code).text


@pytest.mark.slow
def test_a_passkeys_answer_is_for_one_request(team, equipped):
    visitor, key, *_ = equipped
    (run, held), (_, other) = hold(team, STEP_UP), hold(team, STEP_UP)
    page = visitor.request(held)
    for purpose in (f"vote:{other['approval']}", "sign_in"):
        assert "for something else" in page.send("approve", reason="Checked", **key.answer(page, purpose)).text
    review = page.send("steer", reason="Less", arg1="90")
    assert "needs your passkey or a code" in review.confirm_steer().text
    review.confirm_steer(**key.answer(page, f"vote:{held['approval']}"))
    assert (proofs_in(run), run.ask("refund", REFUND)["args"]["amount"]) == (["passkey"], 90)


@pytest.mark.slow
def test_a_factor_added_with_only_a_password_passes_no_step_up_rule_for_a_day(team, owner, visitor, mailoutbox, clock):
    assert "you have neither" in visitor.request(hold(team, STEP_UP)[1]).text
    phone, _ = enrol(visitor)
    assert mailoutbox[-1].to == [f"{owner}@example.com"]
    assert "was added without proof" in mailoutbox[-1].body
    run, held = hold(team, STEP_UP)
    assert "was added without proof" in visitor.request(held).send("approve", reason="Mine", code=phone.code(30)).text
    assert proofs_in(run) == []
    team.owner.decide(hold(team, {**LARGE_REFUND, "quorum": 2})[1], "approve")
    clock(DAY)
    assert decide(team, "owner", hold(team, STEP_UP)[1]).status == "approved"


@pytest.mark.slow
def test_a_factor_waits_for_nothing_after_an_earlier_one_or_a_first_invitation(team, owner, equipped):
    visitor, _, _, codes = equipped
    before = len(journalled(owner, "votes_held"))
    Key(visitor)
    assert len(journalled(owner, "votes_held")) == before
    Key(sign_in(owner).send(code=codes[0]).visitor)
    assert len(journalled(owner, "votes_held")) == before + 1

    Key(follow(operator.command("invite", team.name("backup")).strip()).send(**NEW).visitor)
    assert decide(team, "backup", hold(team, STEP_UP)[1]).status == "approved"


@pytest.mark.slow
def test_the_rule_form_keeps_it_and_the_sentence_says_so(team):
    team.set_rules(STEP_UP)
    page = Visitor(team.name("admin")).get(f"agents/{team.name('bot')}/policy/")
    assert "Each vote needs a passkey or an authenticator code." in page.text
    edit = next(link for link in page.links if "rule" in link and "large" in link)
    assert page.visitor.get(edit).form()["step_up"] == ["on"]
