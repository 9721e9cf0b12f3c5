import json
import shlex

import pytest

from tests.agentpause.management.kit import as_json, refused, said, shell
from tests.support.team import REFUND, SPLIT_REFUND

WHY = ("--reason", "Checked the order")


def listed(*flags):
    return [approval["token"] for approval in as_json("approvals", "list", *flags)["results"]]


def test_json_is_what_the_api_answers(team, held, use):
    _, token = held
    assert as_json("approvals", "list") == team.owner.get("/approvals")
    assert as_json("approvals", "show", token[:8]) == team.owner.get(f"/approvals/{token}")
    use(team.owner)
    assert as_json("approvals", "decide", token, "approve", *WHY) == team.owner.get(f"/approvals/{token}")
    problem = json.loads(refused(5, "approvals", "decide", token, "deny", *WHY, "--json"))
    assert problem == team.owner.decide(token, "deny", 409)


def test_a_list_is_of_what_is_pending_unless_it_says_otherwise(team, held, clock):
    run, first = held
    other = team.subagent()
    second = other.open().ask("refund", REFUND)["approval"]
    assert (listed(), listed("--agent", other.name), listed("--run", run.id[:8])) == (
        [second, first],
        [second],
        [first],
    )
    team.owner.decide(first, "deny")
    clock(2 * 86400)
    assert said("approvals", "list") == "No approval is pending.\n"
    assert (listed("--status", "expired"), listed("--status", "any")) == ([second], [second, first])


def test_show_gives_the_arguments_whole_and_as_they_were_spelt(team):
    args = f'{{"amount": 180.50, "id": {10**30}, "note": "{"x" * 50_000}", "to": [{{"deep": "180"}}]}}'
    run = team.agent.open()
    body = f'{{"key": "k", "attempt": "a", "tool": "refund", "args": {args}}}'
    token = team.agent.request("POST", f"/runs/{run.id}/steps", content=body).json()["approval"]
    about, _, shown = said("approvals", "show", token).partition("refund with:")
    assert "".join(shown.split()) == "".join(args.split())
    assert f"1 vote, from {team.owner.name}, {team.backup.name}" in about
    assert "args.amount > 100" in about


@pytest.mark.parametrize(
    ("decision", "expected"),
    [
        (["approve"], {"verdict": "go", "args": REFUND}),
        (["deny", "--instruction", "Offer a voucher"], {"verdict": "denied", "instruction": "Offer a voucher"}),
        (["steer", "--args", '{"amount": 90}'], {"verdict": "go", "args": {"amount": 90}}),
        (["steer", "--args", "@args.json"], {"verdict": "go", "args": {"amount": 80}}),
        (["steer", "--instruction", "Ask for a photo"], {"verdict": "denied", "instruction": "Ask for a photo"}),
    ],
)
def test_a_decision_reaches_the_agent_in_the_persons_name(team, held, use, decision, expected, tmp_path, monkeypatch):
    run, token = held
    monkeypatch.chdir(tmp_path)
    (tmp_path / "args.json").write_text('{"amount": 80}')
    use(team.backup)
    assert f"by {team.backup.name}" in said("approvals", "decide", token[:8], *decision, *WHY)
    assert run.ask("refund", REFUND).items() >= expected.items()


@pytest.mark.parametrize("answer", ["yes", None])
def test_an_answer_must_fit_the_question(team, use, answer):
    run, question = team.agent.open(), {"prompt": "Go on?", "schema": {"enum": ["yes", None]}}
    token = run.post("steps", key="q", attempt="a", question=question)["approval"]
    use(team.owner)
    for mistake in ([], ["--answer", '"maybe"'], ["--answer", "yes"]):
        refused(2, "approvals", "decide", token, "answer", *mistake, *WHY)
    said("approvals", "decide", token, "answer", "--answer", json.dumps(answer), *WHY)
    verdict = run.post("steps", key="q", attempt="b", question=question)
    assert (verdict["verdict"], verdict["result"]) == ("done", answer)


@pytest.mark.parametrize("decision", [["approve"], ["steer", "--args", '{"amount": 170}']])
def test_a_vote_that_is_not_enough_says_who_else_must_vote(team, use, decision):
    team.require_votes(2, "owner", "backup")
    token = team.agent.open().ask("refund", REFUND)["approval"]
    use(team.owner)
    outcome = said("approvals", "decide", token, *decision, *WHY)
    assert f"still waits, on approval {listed()[0][:8]}" in outcome
    assert f"1 vote, from {team.backup.name}\n" in outcome


def test_nobody_votes_without_a_token_that_could_vote_over_rest(team, held, use, clock):
    _, token = held
    approve = ("approvals", "decide", token, "approve", *WHY)
    assert "agentpause token create --person" in refused(4, *approve)
    assert team.owner.token not in refused(2, *approve, "--token-file", team.owner.token)
    expired, revoked = team.caller("person", "owner", "--expires", "1m"), team.caller("person", "owner")
    team.portal.command("token", "revoke", revoked.token)
    clock(61)
    reader, acting_for = team.caller("person", "owner", "--scope", "read"), ("--for", team.owner.name)
    for caller in (expired, revoked, reader, team.caller("agent", "bot", *acting_for), team.auditor, team.admin):
        use(caller)
        assert caller.token not in refused(4, *approve)
    use(team.outsider)
    refused(3, *approve)
    assert listed() == [token]


@pytest.mark.one_database
@pytest.mark.parametrize(
    "mistake",
    [
        ["approve", "--args", '{"amount": 1}'],
        ["approve", "--args", "null"],
        ["approve", "--instruction", "Only half"],
        ["steer"],
        ["steer", "--args", "[90]"],
        ["steer", "--args", '{"amount": 1, "amount": 900}'],
        ["steer", "--args", "@missing.json"],
    ],
    ids=" ".join,
)
def test_a_mistaken_decision_decides_nothing(team, held, use, mistake):
    use(team.owner)
    assert "--" in refused(2, "approvals", "decide", held[1], *mistake, *WHY)
    assert listed() == [held[1]]


def test_a_total_that_has_grown_is_shown_and_must_be_named(team, use):
    team.set_rules(SPLIT_REFUND)
    run = team.agent.open()
    held, other = (run.ask("refund", REFUND, key=key)["approval"] for key in "ab")
    team.backup.decide(other, "approve")
    run.ask("refund", REFUND, key="b")
    use(team.owner)
    assert "360, with 0 approved and not run" in said("approvals", "show", held)
    flag = shlex.split(shell("approvals", "decide", held, "approve", *WHY).err.partition(", add ")[2])
    assert "lapsed" not in said("approvals", "decide", held, "approve", *WHY, *flag)
    assert run.ask("refund", REFUND, key="a")["verdict"] == "go"
