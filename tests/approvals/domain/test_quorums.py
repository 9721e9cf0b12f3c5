import pytest

from tests.approvals.domain.kit import kinds
from tests.support.team import REFUND


@pytest.fixture
def finance(team):
    """The outsider and the backup are the group whose two votes a large refund needs."""
    for who in ("outsider", "backup"):
        team.set_person(who, groups=["Finance"])
    team.require_votes(2, "group:Finance")


def test_a_groups_members_see_the_run_are_told_and_vote(team, finance):
    run = team.agent.open()
    held = run.ask("refund", REFUND)
    assert [approval["token"] for approval in team.outsider.get("/approvals")["results"]] == [held["approval"]]
    assert set(run.journal()[-1]["data"]["recipients"]) == {team.outsider.name, team.backup.name}
    assert "the group Finance" in team.owner.decide(held, "approve", 403)["detail"]
    assert [who.decide(held, "approve")["status"] for who in (team.outsider, team.backup)] == ["pending", "approved"]
    assert run.ask("refund", REFUND)["verdict"] == "go"


def test_leaving_the_group_takes_the_vote_and_the_sight(team, finance):
    run = team.agent.open()
    held = run.ask("refund", REFUND)
    for who in (team.outsider, team.backup):
        who.decide(held, "approve")
    team.set_person("outsider", groups=[])
    team.outsider.get(f"/runs/{run.id}", 404)
    assert run.ask("refund", REFUND)["verdict"] == "wait"


def test_someone_named_twice_has_one_vote(team, finance):
    team.require_votes(2, "group:Finance", "outsider")
    assert team.outsider.decide(team.agent.open().ask("refund", REFUND), "approve")["status"] == "pending"


def test_a_request_that_cannot_get_its_quorum_is_escalated_until_it_can(team, finance):
    run = team.caller("agent", "bot", "--for", team.backup.name).open()
    run.ask("refund", REFUND)
    [told] = run.escalations()
    assert (told["kind"], told["recipients"]) == ("quorum_unreachable", [team.owner.name, team.admin.name])
    assert f"needs 2 votes, and only {team.outsider.name} may vote" in told["message"]
    team.set_person("owner", groups=["Finance"])
    assert kinds(run) == []
    team.set_person("outsider", active=False)
    assert kinds(run) == ["quorum_unreachable"]
    team.owner.control(run, "abort")
    assert kinds(run) == []


def test_a_steer_that_changes_nothing_is_not_released_by_a_loosened_policy(team):
    team.require_votes(2, "owner", "backup")
    run = team.agent.open()
    held = run.ask("refund", REFUND)
    team.set_rules()
    team.owner.decide(held, "steer", args=REFUND)
    team.backup.decide(run.ask("refund", REFUND), "approve")
    assert run.ask("refund", REFUND)["verdict"] == "go"
