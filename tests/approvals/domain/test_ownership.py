import pytest

from tests.support.team import REFUND


def told(run):
    return {escalation["kind"]: escalation["recipients"] for escalation in run.escalations()}


def test_reassigning_moves_control_the_vote_and_open_escalations(team, run):
    team.owner.decide(run.ask("refund", REFUND), "approve")
    run.report("deploy", run.ask("deploy"), "unknown")
    team.owner.control(run, "reassign", 422, owner=team.name("auditor"))
    team.owner.control(run, "reassign", owner=team.outsider.name)

    team.owner.control(run, "edit", 403, instruction="Stop")
    assert told(run) == {"unknown_outcome": [team.owner.name, team.outsider.name]}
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
    team.admin.control(parent, "takeover")
    team.admin.control(parent, "abort")
    team.owner.control(child, "undo", 403)
    assert team.admin.control(child, "undo")["undo_queue"] == ["undo:email"]


@pytest.mark.parametrize("verb", ["reassign", "takeover"])
def test_the_owner_who_loses_a_run_keeps_sight_of_its_tree_is_told_and_may_still_pause_it(team, run, verb):
    child = run.child(team.subagent())
    team.admin.control(run, verb, reason="An incident", **({"owner": team.backup.name} if verb == "reassign" else {}))
    assert {found["id"] for found in team.owner.get("/runs")["results"]} == {run.id, child.id}
    assert team.owner.get(f"/runs/{child.id}")["parent"] == run.id
    [news] = team.owner.get("/escalations", status="open")["results"]
    assert (news["kind"], news["recipients"], "An incident" in news["message"]) == (
        "handed_over",
        [team.owner.name],
        True,
    )
    team.owner.control(run, "pause")
    team.owner.control(run, "abort", 403)


def test_a_run_that_was_taken_over_is_edited_by_its_holder_and_aborted_by_them_or_an_administrator(team, run):
    team.owner.control(run, "takeover")
    run.post("heartbeat")
    team.backup.control(run, "pause")
    for caller, verb, more in (
        (team.backup, "edit", {"instruction": "Go on"}),
        (team.backup, "abort", {}),
        (team.agent, "abort", {}),
    ):
        assert f"{team.owner.name} has taken this run over" in caller.control(run, verb, 403, **more)["detail"]
    team.owner.control(run, "edit", instruction="Go on")
    assert team.admin.control(run, "abort")["status"] == "aborted"


def test_a_takeover_cannot_be_ended_or_undone_from_above(team, run):
    child = run.child(team.subagent())
    team.outsider.control(child, "takeover")
    for verb in ("abort", "undo", "takeover"):
        assert "a run under this one" in team.owner.control(run, verb, 403)["detail"]
    assert run.post("finish", 409, outcome="failed")["code"] == "paused"
    assert child.status == "pausing"


def test_a_run_whose_holder_is_deactivated_stays_paused_and_returns_to_the_agents_owner(team, run):
    team.backup.control(run, "takeover")
    run.post("heartbeat")
    team.set_person("backup", active=False)
    shown = team.owner.get(f"/runs/{run.id}")
    assert (shown["status"], shown["owner"], shown["taken_over"]) == ("paused", team.owner.name, False)
    [news] = run.escalations()
    assert (news["recipients"], "was deactivated" in news["message"]) == ([team.owner.name], True)
    assert team.owner.control(run, "resume")["status"] == "running"
