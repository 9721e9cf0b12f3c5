import pytest

from tests.support.team import REFUND


def test_reassigning_moves_control_the_vote_and_open_escalations(team, run):
    team.owner.decide(run.ask("refund", REFUND), "approve")
    run.report("deploy", run.ask("deploy"), "unknown")
    team.owner.control(run, "reassign", 422, owner=team.name("auditor"))
    team.owner.control(run, "reassign", owner=team.outsider.name)

    team.owner.get(f"/runs/{run.id}", 404)
    assert team.outsider.name in run.escalations()[0]["recipients"]
    team.outsider.decide(run.ask("refund", REFUND), "approve")


@pytest.mark.parametrize("verb", ["reassign", "takeover"])
def test_an_administrator_gains_no_vote_by_making_themselves_owner(team, run, verb):
    held = run.ask("refund", REFUND)
    to_self = {"owner": team.admin.name} if verb == "reassign" else {}
    assert team.admin.control(run, verb, **to_self)["owner"] == team.admin.name
    team.admin.decide(held, "approve", 403)


def test_after_a_takeover_only_that_person_resumes_until_an_administrator_reassigns(team):
    team.configure(backups=[team.name("backup"), team.name("outsider")])
    run = team.agent.open(pause_points=["email"])
    team.backup.control(run, "takeover")
    assert run.ask("search")["verdict"] == "paused"

    team.outsider.control(run, "resume", 403)
    team.outsider.control(run, "takeover", 409)
    team.outsider.control(run, "reassign", 403, owner=team.outsider.name)
    team.admin.control(run, "reassign", owner=team.owner.name)
    assert team.outsider.control(run, "resume")["status"] == "running"


@pytest.mark.parametrize("parent_has_ended", [False, True])
def test_a_takeover_binds_the_runs_below(team, ledger, parent_has_ended):
    parent = team.agent.open()
    child = team.agent.open(parent=parent.id)
    child.act(ledger, "email", undo={"tool": "retract"})
    if parent_has_ended:
        team.owner.control(parent, "abort")
        team.owner.control(child, "undo")
    team.backup.control(parent, "takeover")
    child.post("heartbeat")

    team.admin.control(child, "undo", 403)
    team.configure(backups=[team.name("backup"), team.name("outsider")])
    for verb in ("undo", "resume"):
        team.outsider.control(child, verb, 403)
    team.backup.control(child, "undo", seq=child.read()["seq"])
    assert child.ask("retract", key="undo:email")["verdict"] == "go"


def test_of_two_takeovers_the_topmost_decides(team, ledger):
    parent = team.agent.open()
    child = team.agent.open(parent=parent.id)
    child.act(ledger, "email", undo={"tool": "retract"})
    team.owner.control(child, "takeover")
    team.backup.control(parent, "takeover")
    team.backup.control(parent, "abort")
    team.owner.control(child, "undo", 403)
    assert team.backup.control(child, "undo")["undo_queue"] == ["undo:email"]
