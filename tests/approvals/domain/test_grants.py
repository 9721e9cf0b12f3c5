from datetime import UTC, datetime, timedelta

import pytest

from tests.support.team import LARGE_REFUND, REFUND


def uses(team, grant):
    return team.owner.get(f"/grants/{grant['id']}")["uses"]


def revoke(team, grant, by="owner"):
    return getattr(team, by).post(f"/grants/{grant['id']}/revoke", reason="No longer needed")


def test_the_same_key_gives_the_same_grant_and_refuses_other_terms(team):
    terms = {"key": "batch", "expires_at": (datetime.now(UTC) + timedelta(hours=1)).isoformat()}
    grant = team.grant(expect=201, **terms)
    assert team.grant(expect=200, **terms) == grant
    assert team.grant(expect=422, max_uses=11, **terms)["code"] == "key_reused"
    revoke(team, grant)
    assert team.grant(expect=200, **terms)["status"] == "revoked"


@pytest.mark.parametrize(
    "terms",
    [
        {"when": "amount < 5"},
        {"when": "args.amount <"},
        {"when": "1+" * 30_000 + "1>0"},
        {"max_uses": 0},
        {"expires_at": "2020-01-01T00:00:00Z"},
        {"expires_at": "2999-01-01T00:00:00Z"},
        {"reason": " "},
    ],
)
def test_a_grant_needs_sound_bounds(team, terms):
    assert [error["field"] for error in team.grant(expect=422, **terms)["errors"]] == list(terms)


@pytest.mark.parametrize("how", ["revoked", "expired", "author replaced", "author deactivated"])
def test_a_grant_ends(team, clock, how):
    grant, run = team.grant("backup"), team.agent.open()
    assert run.ask("refund", REFUND, key="before")["verdict"] == "go"
    if how == "revoked":
        revoke(team, grant, by="admin")
    elif how == "expired":
        clock(3600)
    elif how == "author replaced":
        team.configure(backups=[])
    else:
        team.set_person("backup", active=False)
        team.set_person("backup", active=True)
    assert run.ask("refund", REFUND, key="after")["verdict"] == "wait"


@pytest.mark.parametrize(
    ("tool", "args", "more"),
    [("credit", REFUND, {}), ("refund", {"amount": "180"}, {}), ("refund", {}, {}), ("refund", REFUND, {"ask": True})],
    ids=["another tool", "a mistyped field", "a missing field", "the agent wants a person"],
)
def test_what_a_grant_does_not_cover(team, tool, args, more):
    team.set_rules(default="ask")
    team.grant()
    assert team.agent.open().ask(tool, args, **more)["verdict"] == "wait"


def test_a_grant_does_not_vote_where_a_rule_could_not_be_evaluated(team):
    team.grant(when="true")
    assert team.agent.open().ask("refund", {"amount": "90000"})["verdict"] == "wait"


def test_it_never_overrides_a_deny_and_is_not_spent_on_what_policy_allows(team):
    team.set_rules(LARGE_REFUND, {"name": "blocked", "when": "args.order == 'X'", "then": "deny"})
    grant, run = team.grant(), team.agent.open()
    assert run.ask("refund", {"order": "X", "amount": 180}, key="a")["verdict"] == "denied"
    assert run.ask("refund", {"order": "Y", "amount": 5}, key="b")["verdict"] == "go"
    assert uses(team, grant) == 0


def test_it_is_one_vote_of_a_quorum_and_its_author_has_no_second(team):
    team.require_votes(2, "owner", "backup")
    grant, run = team.grant(), team.agent.open()
    team.grant()
    held = run.ask("refund", REFUND)
    [vote] = team.backup.get(f"/approvals/{held['approval']}")["votes"]
    assert (vote["person"], vote["reason"], bool(vote["grant"])) == (team.owner.name, grant["reason"], True)
    assert team.owner.decide(held, "approve")["status"] == "pending"

    other = run.ask("refund", REFUND, key="other")
    approved = team.backup.decide(other, "approve")
    assert (approved["status"], {vote["person"] for vote in approved["votes"]}) == (
        "approved",
        {team.owner.name, team.backup.name},
    )
    assert sum(grant["uses"] for grant in team.owner.get("/grants")["results"]) == 0
    assert run.ask("refund", REFUND, key="other")["verdict"] == "go"
    assert sum(grant["uses"] for grant in team.owner.get("/grants")["results"]) == 1


def test_only_the_grants_that_are_needed_are_spent(team):
    grants = [team.grant("owner"), team.grant("backup")]
    team.agent.open().ask("refund", REFUND)
    assert sorted(uses(team, grant) for grant in grants) == [0, 1]


def test_nobody_grants_what_is_requested_for_them_or_what_a_rule_gives_to_others(team):
    team.grant()
    for_owner = team.caller("agent", "bot", "--for", team.owner.name)
    assert for_owner.open().ask("refund", REFUND)["verdict"] == "wait"
    team.require_votes(1, "outsider")
    assert team.agent.open().ask("refund", REFUND)["verdict"] == "wait"


def test_a_grant_for_one_agent_does_not_cover_its_subagents(team):
    helper = team.subagent()
    team.grant()
    run = team.agent.open().child(helper)
    assert run.ask("refund", REFUND)["verdict"] == "wait"
    team.grant(agent=helper.name)
    assert run.ask("refund", REFUND)["verdict"] == "go"


def test_a_new_grant_covers_the_oldest_waiting_requests_that_it_has_uses_for(team):
    runs = [team.agent.open() for _ in range(4)]
    for run, amount in zip(runs, (900, 180, 180, 180), strict=True):
        run.ask("refund", {"amount": amount})
    team.grant(max_uses=2)
    assert [run.status for run in runs] == ["waiting", "running", "running", "waiting"]


def test_revoking_it_before_the_go_makes_the_step_ask_again(team):
    run = team.agent.open()
    first = run.ask("refund", REFUND)
    grant = team.grant()
    revoke(team, grant)
    again = run.ask("refund", REFUND)
    assert (again["verdict"], again["approval"] != first["approval"], uses(team, grant)) == ("wait", True, 0)


def test_trying_the_same_step_again_is_not_another_use_but_reopening_it_is(team):
    grant, run = team.grant(max_uses=1), team.agent.open()
    first = run.ask("refund", REFUND, retry_safe=True)
    assert run.ask("refund", REFUND, attempt=first["attempt"])["verdict"] == "go"
    run.report("refund", first, "unknown")
    second = run.ask("refund", REFUND)
    assert (second["verdict"], uses(team, grant), run.steps()["refund"]["grants"]) == ("go", 1, [grant["id"]])

    grant, run = team.grant(max_uses=1), team.agent.open()
    failed = run.ask("refund", REFUND)
    run.report("refund", failed, "failed")
    assert run.ask("refund", REFUND, retry=failed["attempt"])["verdict"] == "wait"


def test_a_steer_into_a_grant_needs_no_further_vote(team):
    team.require_votes(2, "owner", "backup")
    team.grant()
    run = team.agent.open()
    team.backup.decide(run.ask("refund", {"amount": 900}), "steer", args={"amount": 150})
    assert run.ask("refund", {"amount": 900})["args"] == {"amount": 150}
