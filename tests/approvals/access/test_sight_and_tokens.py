"""What the table of routes, with its one run and its working tokens, does not show."""

import pytest

from tests.support.team import REFUND


def test_sight_goes_down_a_tree_and_never_up(team):
    helper, root = team.subagent(), team.agent.open()
    child = root.child(helper)
    for above in (team.agent, team.owner, team.backup):
        assert {run["id"] for run in above.get("/runs")["results"]} == {root.id, child.id}
    for below in (helper, team.outsider):
        assert [run["id"] for run in below.get("/runs")["results"]] == [child.id]
        below.get(f"/runs/{root.id}", 404)
    team.agent.post(f"/runs/{child.id}/steps", 403, key="k", attempt="a", tool="email")
    assert team.agent.control(child, "abort")["status"] == "aborted"


def test_a_backup_without_the_approver_role_cannot_vote(team):
    team.set_person("backup", roles=[])
    team.backup.decide(team.agent.open().ask("refund", REFUND), "approve", 403)


@pytest.mark.parametrize("how", ["revoked", "expired", "deactivated", "wrong secret"])
def test_a_token_stops_working(team, clock, how):
    backup = team.backup
    backup.get("/runs")
    if how == "revoked":
        team.portal.command("token", "revoke", backup.token)
    elif how == "expired":
        clock(30 * 86400)
    elif how == "deactivated":
        team.set_person("backup", active=False)
    else:
        backup.token = backup.token[:-1] + ("1" if backup.token.endswith("0") else "0")
    assert backup.get("/runs", 401)["code"] == "unauthenticated"
